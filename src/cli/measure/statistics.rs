//! What a series of times comes to. Quantiles, unlike the mean, do not follow the odd run that was disturbed.

/// In seconds.
pub struct Summary {
    pub min: f64,
    pub lower_quartile: f64,
    pub median: f64,
    pub upper_quartile: f64,
    pub max: f64,
    pub mean: f64,
}

impl Summary {
    /// There is at least one.
    pub fn of(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let quantile = |share: f64| {
            let position = share * (times.len() - 1) as f64;
            let (below, above) = (times[position.floor() as usize], times[position.ceil() as usize]);
            below + (above - below) * position.fract()
        };
        let [min, lower_quartile, median, upper_quartile, max] = [0.0, 0.25, 0.5, 0.75, 1.0].map(quantile);
        Self { min, lower_quartile, median, upper_quartile, max, mean: times.iter().sum::<f64>() / times.len() as f64 }
    }

    /// The interquartile range as a share of the median.
    pub fn spread(&self) -> f64 {
        if self.median > 0.0 { (self.upper_quartile - self.lower_quartile) / self.median } else { 0.0 }
    }
}

/// `12.35 ms`
pub fn show_time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|&(size, _)| seconds >= size).unwrap_or((1e-9, "ns"));
    let value = seconds / size;
    let places = 3 - [10.0, 100.0, 1000.0].into_iter().filter(|&limit| value >= limit).count();
    format!("{value:.places$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_are_numpys() {
        let summary = Summary::of(vec![9.0, 1.0, 4.0, 2.0, 100.0, 3.0]);
        let Summary { min, lower_quartile, median, upper_quartile, max, .. } = summary;
        assert_eq!([min, lower_quartile, median, upper_quartile, max], [1.0, 2.25, 3.5, 7.75, 100.0]);
        assert_eq!(Summary::of(vec![2.0]).spread(), 0.0);
    }

    #[test]
    fn times_have_four_digits() {
        let shown = [12.3456, 0.5, 1.5e-6, 8e-8].map(show_time);
        assert_eq!(shown, ["12.35 s", "500.0 ms", "1.500 µs", "80.00 ns"]);
    }
}
