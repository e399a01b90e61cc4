//! Random pipelines of passes over trees, in any order. Their procedures pause, and go to other threads as they are.

use fastrand::Rng;

use crate::{in_native_code, in_tasks, reduce, with_main};

const DEPTH: u32 = 7;
const PASSES: &str = "
    @scale = (?(((k ($([*] $(k y)) y)) @scale.more) r) r)
    @scale.more = ({n m} ({j $([+2] k)} ((a b) (c d)))) & @scale ~ (n (j (a c))) & @scale ~ (m (k (b d)))
    @zip = (?((($([+] $(y z)) (y z)) @zip.more) r) r)
    @zip.more = ({n m} ((a b) ((c d) (e f)))) & @zip ~ (n (a (c e))) & @zip ~ (m (b (d f)))
    @fork = (?((({x $([+1] y)} (x y)) @fork.more) r) r)
    @fork.more = ({n m} ((a b) ((c d) (e f)))) & @fork ~ (n (a (c e))) & @fork ~ (m (b (d f)))";

struct Pipeline {
    rng: Rng,
    redexes: Vec<String>,
    /// The wire and the leaves of each tree that no pass has taken yet.
    trees: Vec<(String, Vec<u32>)>,
}

impl Pipeline {
    fn take(&mut self) -> (String, Vec<u32>) {
        self.trees.swap_remove(self.rng.usize(..self.trees.len()))
    }

    fn call(&mut self, name: &str, arguments: &str) {
        self.redexes.push(format!("& @{name} ~ ({DEPTH} {arguments})"));
    }

    fn add_pass(&mut self, kind: u32) {
        let (to, number) = (format!("t{}", self.redexes.len()), self.rng.u32(..5));
        let leaves = match (kind, self.trees.len()) {
            (0, _) | (_, 0) => {
                self.call("tree", &format!("({number} {to})"));
                (0..1 << DEPTH).map(|leaf| (number << DEPTH) + leaf).collect()
            }
            (1, _) => {
                let (from, leaves) = self.take();
                self.call("scale", &format!("({number} ({from} {to}))"));
                let scaled = |(leaf, at): (u32, u32)| leaf.wrapping_mul(number + 2 * at.count_ones());
                leaves.into_iter().zip(0..).map(scaled).collect()
            }
            (2, _) => {
                let (from, leaves) = self.take();
                self.call("fork", &format!("({from} ({to} {to}.more))"));
                self.trees.push((format!("{to}.more"), leaves.iter().map(|leaf| leaf.wrapping_add(1)).collect()));
                leaves
            }
            (3, 2..) => {
                let [(a, left), (b, right)] = [self.take(), self.take()];
                self.call("zip", &format!("({a} ({b} {to}))"));
                left.iter().zip(right).map(|(left, right)| left.wrapping_add(right)).collect()
            }
            _ => {
                let (from, leaves) = self.take();
                self.call("mirror", &format!("({from} {to})"));
                leaves.into_iter().rev().collect()
            }
        };
        self.trees.push((to, leaves));
    }
}

fn as_tree(leaves: &[u32]) -> String {
    match leaves.split_at(leaves.len() / 2) {
        ([], [leaf]) => (leaf % (1 << 24)).to_string(),
        (left, right) => format!("({} {})", as_tree(left), as_tree(right)),
    }
}

#[test]
fn random_pipelines_give_their_leaves() {
    for seed in 0..std::env::var("APTC_INET_SEEDS").map_or(150, |seeds| seeds.parse().unwrap()) {
        let mut pipeline = Pipeline { rng: Rng::with_seed(seed), redexes: Vec::new(), trees: Vec::new() };
        for _ in 0..pipeline.rng.usize(2..8) {
            let kind = pipeline.rng.u32(..6);
            pipeline.add_pass(kind);
        }
        while pipeline.trees.len() > 1 {
            pipeline.add_pass(3);
        }
        let (root, leaves) = pipeline.take();
        let Pipeline { mut rng, mut redexes, .. } = pipeline;
        // The last call runs first, so in the order of their making all passes but the first pause.
        if rng.bool() {
            rng.shuffle(&mut redexes);
        }
        let text = with_main("recursion.hvm", &format!("{root} {}{PASSES}", redexes.join(" ")));
        let settings = in_tasks(rng.usize(2..5), rng.u64(1..400));
        let settings = if seed % 25 == 0 { in_native_code(500, settings) } else { settings };
        let (result, outcome) = reduce(&text, &settings).unwrap();
        assert_eq!((result, outcome.leaked_nodes), (as_tree(&leaves), 0), "seed {seed}\n{text}");
    }
}
