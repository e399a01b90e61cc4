//! A register as one number for each pixel of a finite array. Past the edge, a neighbour gives zero.

use super::Contents;
use super::decode::Effect;

#[derive(Clone)]
pub struct Picture {
    pub height: usize,
    pub width: usize,
    /// The top row, which is the northernmost, comes first.
    pub pixels: Vec<f64>,
}

impl Contents for Picture {
    fn compute(&self, effect: &Effect, operands: &[&Self]) -> Result<Self, String> {
        let (height, width) = (self.height, self.width);
        let mut pixels = vec![0.0; height * width];
        for (operand, picture) in effect.operands.iter().zip(operands) {
            let factor = if operand.is_negated { -1.0 } else { 1.0 } * if effect.is_halved { 0.5 } else { 1.0 };
            for row in 0..height {
                let Some(source) = row.checked_add_signed(-operand.y as isize).filter(|&it| it < height) else {
                    continue;
                };
                let to = pixels[row * width..][..width].iter_mut().skip((-operand.x).max(0) as usize);
                let from = picture.pixels[source * width..][..width].iter().skip(operand.x.max(0) as usize);
                to.zip(from).for_each(|(sum, pixel)| *sum += factor * pixel);
            }
        }
        Ok(Self { height, width, pixels })
    }
}
