//! Loop nests as numerical code has them: contractions, triangles, recurrences, windows and sums along either axis.

use fastrand::Rng;

const MATRICES: [&str; 3] = ["a", "b", "c"];
const VECTORS: [&str; 2] = ["x", "y"];
const INDICES: [&str; 3] = ["i", "j", "k"];

struct Nests<'a> {
    rng: &'a mut Rng,
    /// Whether the one subscript that may be out of bounds is still to come.
    wants_fault: bool,
    /// Three loops in one another would take too long.
    is_large: bool,
}

/// The body of a function that prints what its nests make of square matrices and vectors.
pub fn loop_nests(rng: &mut Rng, is_faulty: bool) -> String {
    let size = match rng.u32(..20) {
        0 => rng.usize(5..9),
        1 => rng.usize(182..200),
        _ => rng.usize(17..48),
    };
    let mut text =
        if rng.u32(..4) == 0 { format!("const n = {size}\n") } else { format!("var n = ({size} + arg_count())\n") };
    text += &format!("var w = ({} + arg_count())\n", rng.usize(1..24));
    for (number, name) in MATRICES.iter().enumerate() {
        text += &format!("var {name} = [for i in 0:n, j in 0:n => (i * 7 + j * {} + i * j) % 19 - 9]\n", number + 2);
    }
    for (number, name) in VECTORS.iter().enumerate() {
        text += &format!("var {name} = [for i in 0:n => (i * {} + 1) % 11 - 5]\n", number + 3);
    }
    let mut nests = Nests { rng, wants_fault: is_faulty, is_large: size > 100 };
    for _ in 0..nests.rng.usize(1..4) {
        text += &nests.statement();
    }
    text + &MATRICES.iter().chain(&VECTORS).map(|name| format!("print({{{name}}})\n")).collect::<String>()
}

impl Nests<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn statement(&mut self) -> String {
        match self.rng.u32(..10) {
            0..3 if !self.is_large => self.contraction(),
            0..6 => self.recurrence(),
            6 => self.window(),
            _ => self.whole_arrays(),
        }
    }

    /// A loop around `body` that keeps two cells from both ends. Its bounds may follow the indices `outer`.
    fn around(&mut self, index: &str, outer: &[&str], body: &str) -> String {
        let (mut start, mut end) = ("2".to_owned(), "n - 2".to_owned());
        if !outer.is_empty() {
            let (other, second) = (self.pick(outer), self.pick(outer));
            match self.rng.u32(..12) {
                0 => start = format!("{other} + {}", self.rng.u32(..2)),
                1 => end = format!("{other} + {}", self.rng.u32(..2)),
                2 => end = format!("min({other}, {second}) + 1"),
                3 => (start, end) = (format!("{other} + 1"), second.to_owned()),
                _ => {}
            }
        }
        let head = match self.rng.u32(..12) {
            0 => format!("var Int {index} = {end} - 1; {index} >= {start}; {index}--"),
            1..5 => format!("var Int {index} = {start}; {index} < {end}; {index}++"),
            _ => format!("{index} in {start}:{end}"),
        };
        format!("for {head} {{\n{body}}}\n")
    }

    fn nest(&mut self, indices: &[&str], body: String) -> String {
        (0..indices.len()).rfold(body, |body, depth| self.around(indices[depth], &indices[..depth], &body))
    }

    fn subscript(&mut self, index: &str) -> String {
        match self.rng.u32(..40) {
            0..3 if std::mem::take(&mut self.wants_fault) => format!("({index} + 3)"),
            0..8 => format!("({index} + {})", self.rng.i32(-2..3)),
            8 => format!("(n - 1 - {index})"),
            9 => format!("({index} {} w)", self.pick(&["/", "%"])),
            10 => format!("(({index} + 4) % n)"),
            11 => "2".to_owned(),
            _ => index.to_owned(),
        }
    }

    fn cell(&mut self, array: &str, [first, second]: [&str; 2]) -> String {
        let [row, column] = if self.rng.u32(..4) == 0 { [second, first] } else { [first, second] };
        format!("{array}[{}, {}]", self.subscript(row), self.subscript(column))
    }

    fn guarded(&mut self, indices: &[&str], body: String) -> String {
        let (first, second, comparison) =
            (self.pick(indices), self.pick(indices), self.pick(&["<", "<=", ">=", "!=", "=="]));
        match self.rng.u32(..12) {
            0..3 => format!("if {first} {comparison} {second} + {} {{\n{body}}}\n", self.rng.i32(-3..4)),
            3 => format!("if {first} {comparison} w {{\n{body}}}\n"),
            4 => format!("if x[{first}] > 0 {{\n{body}}}\n"),
            _ => body,
        }
    }

    fn contraction(&mut self) -> String {
        let [first, second] = [(); 2].map(|()| self.pick(&["a", "a", "a", "b", "b", "b", "c"]));
        let (left, right) = (self.cell(first, ["i", "k"]), self.cell(second, ["k", "j"]));
        let term = match self.rng.u32(..6) {
            0 => format!("abs({left} - {right})"),
            1 => format!("({left} * x[k] * {right} + y[j])"),
            _ => format!("({left} * {right})"),
        };
        let update = |own: &mut Self, sum: &str| match own.rng.u32(..6) {
            0 => format!("{sum} = max({sum}, {term})\n"),
            1 => format!("{sum} = {sum} * 3 - {term}\n"),
            _ => format!("{sum} += {term}\n"),
        };
        if self.rng.bool() {
            let (mut order, step) = (INDICES, update(self, "c[i, j]"));
            self.rng.shuffle(&mut order);
            let body = self.guarded(&INDICES, step);
            return self.nest(&order, body);
        }
        let (before, sum, after) = match self.rng.u32(..4) {
            0 => ("c[i, j] *= 2\n", "c[i, j]", ""),
            1 => ("var s = c[i, j]\n", "s", "c[i, j] = s\n"),
            2 => ("var s = 1\n", "s", self.pick(&["y[i] += s\n", "y[j] += s\n", "c[i, j] = s\nc[j, i] = s\n"])),
            _ => ("var s = 0\n", "s", "c[i, j] = s + y[i]\n"),
        };
        let step = update(self, sum);
        let round = self.guarded(&INDICES, step);
        let cell = format!("{before}{}{after}", self.around("k", &["i", "j"], &round));
        let body = self.guarded(&["i", "j"], cell);
        self.nest(&["i", "j"], body)
    }

    fn recurrence(&mut self) -> String {
        let mut body = String::new();
        for _ in 0..self.pick(&[1, 1, 2]) {
            let target = self.pick(&MATRICES);
            let neighbour = |own: &mut Self| {
                let [down, across] = [(); 2].map(|()| own.pick(&[0, 0, -1, -1, 1, -2]));
                format!("{target}[i + {down}, j + {across}]")
            };
            let other = self.pick(&MATRICES);
            let other = self.cell(other, ["i", "j"]);
            body += &match self.rng.u32(..8) {
                0 => format!("y[{}] += {other} * x[{}]\n", self.pick(&["i", "j"]), self.pick(&["i", "j"])),
                1 | 2 => format!("{target}[i, j] = {other} + 1\n"),
                3 => format!("{target}[i, j] += {}\n", neighbour(self)),
                _ => format!("{target}[i, j] = {} * 3 + {} - {other}\n", neighbour(self), neighbour(self)),
            };
        }
        let (body, order) = (self.guarded(&["i", "j"], body), self.pick(&[["i", "j"], ["i", "j"], ["j", "i"]]));
        let nest = self.nest(&order, body);
        if self.rng.u32(..4) == 0 { format!("for t in 0:3 {{\n{nest}}}\n") } else { nest }
    }

    fn window(&mut self) -> String {
        let radius = self.pick(&["1", "1", "(w % 3)"]);
        let [row, column] = [("i", "p"), ("j", "q")].map(|(index, offset)| format!("({index} + {offset})"));
        let border = |own: &mut Self, at: &str| match own.rng.u32(..4) {
            0 => format!("(({at} + n) % n)"),
            1 => format!("({at} < 0 ? -{at} : {at} >= n ? 2 * n - 2 - {at} : {at})"),
            _ => format!("min(max({at}, 0), n - 1)"),
        };
        let step = match self.rng.u32(..4) {
            0 => format!(
                "if {row} >= 0 and {row} < n and {column} >= 0 and {column} < n {{\ns += a[{row}, {column}]\n}}\n"
            ),
            _ => format!("s += a[{}, {}] * (p + 2 * q + 5)\n", border(self, &row), border(self, &column)),
        };
        let taps = format!("for p in -{radius}:{radius} + 1 {{\nfor q in -{radius}:{radius} + 1 {{\n{step}}}\n}}\n");
        format!("for i in 0:n {{\nfor j in 0:n {{\nvar s = 0\n{taps}b[i, j] = s\n}}\n}}\n")
    }

    fn whole_arrays(&mut self) -> String {
        const SQUARE: &[&str] = &[
            "U = V @ P",
            "V += U @ Q\nU = P @ V",
            "U = transpose(P) @ (Q @ V)",
            "U = P @ V\nV = U @ P",
            "U = sum(P * Q, 0) - max(R, 0 * U)[1]",
            "U = [for j in 0:n => Cast2Int(argmax(P[:, j]))]",
            "U = [for j in 0:n => sum(V[V > U[j]])]",
            "U[0] = sum(P[Q > 2]) + sum(V[V != 0] * 2)",
            "P = transpose(Q) + R",
            "P = Q - sum(Q, 1)[:, newaxis]\nR = P * amax(P, 1)[:, newaxis]",
            "P = Q + 1\nR[1:-1, 2:] = P[2:, 1:-1] * 2",
            "P[1:, :-1] = Q[:-1, 1:] - 1\nU[1] = sum(P)",
            "U[2] = sum((P[2:, 1:] - P[:-2, :-1])[1:] * (P[2:, 1:] - P[:-2, :-1])[:-1])",
            "P = reshape(ravel(transpose(Q)) + ravel(R), [n, n])",
            "for j in 1:n {\nP[:, j] += P[:, j - 1] * Q[:, j]\n}",
            "for i in 0:n {\nU += V[i] * P[i]\n}",
        ];
        const CUBIC: &[&str] = &[
            "P = Q @ R",
            "P += Q @ transpose(Q)",
            "P[W:, :W] -= P[W:, 1:3 + W / 2] @ Q[1:3 + W / 2, :W]",
            "for i in 0:n {\nP[i, :i + 1] += Q[:i + 1] @ R[i]\n}",
            "for k in 0:n {\nP = min(P, P[:, k, newaxis] + P[k])\n}",
            "for i in 0:n {\nfor j in 0:i {\nP[i, j] -= P[i, :j] @ P[:j, j]\n}\n}",
        ];
        let forms = if self.is_large || self.rng.bool() { SQUARE } else { CUBIC };
        let mut text = self.pick(forms).replace('W', "min(w, n - 3)");
        for (letters, names) in [("PQR", &MATRICES[..]), ("UV", &VECTORS)] {
            for letter in letters.chars() {
                text = text.replace(letter, self.pick(names));
            }
        }
        text + "\n"
    }
}
