//! Code that must fault in its turn, and code that must not fault since it never runs.

use aptc_runtime::element::Element;

use super::Generator;
use super::scope::{Array, Scalar, Scope};

impl Generator {
    /// Patterns over one domain, each of which may go wrong in one cell. Behind a sure fault, a loop need not end.
    pub(super) fn neighbouring_faults(&mut self, scope: &mut Scope, source: &Array) -> String {
        let (mut declarations, mut calls, mut has_faulted) = (String::new(), String::new(), false);
        let mut inputs = vec![source.clone()];
        for _ in 0..self.rng.usize(2..4) {
            let (declaration, target) = self.declare_array(scope, source, true);
            let mut draft = self.draft("stencil", scope, &source.extents);
            self.wants_fault = false;
            let input = self.pick(&inputs);
            let window = self.pass_array(&mut draft, &input, 0);
            // Anything else that it read could change the domain.
            draft.scope.windows.clear();
            let cell = self.bind_cell(&mut draft, &window).name;
            let is_loop = self.one_in(3);
            let goes_wrong = self.rng.bool() && (has_faulted || !is_loop);
            has_faulted |= goes_wrong;
            let distances = draft.indices.iter().zip(&source.extents).map(|(index, &extent)| {
                format!("abs({index} - {})", if goes_wrong { self.rng.usize(..extent) } else { extent })
            });
            let distance = distances.collect::<Vec<_>>().join(" + ");
            draft.body += &format!("var Int margin = min(({distance}), 3)\nvar Int n = 1\n");
            draft.body +=
                &if is_loop { self.loop_that_needs_margin() } else { self.check_that_needs_margin(&window.array) };
            draft.body += &format!("o[{}] = ({cell} + n)\n", draft.indices.join("]["));
            declarations += &declaration;
            calls += &self.finish(draft, &target.place, &target.type_name(), "");
            if self.rng.bool() {
                scope.rewritten.push(target.place.clone());
            }
            inputs.push(target);
        }
        scope.arrays.extend(inputs.split_off(1));
        declarations + &calls
    }

    /// It faults where `margin` is 0.
    fn check_that_needs_margin(&mut self, array: &Array) -> String {
        let first = |row: &str| format!("n = ({}[{row}]{} > 0)\n", array.place, "[0]".repeat(array.rank() - 1));
        match self.rng.u32(..5) {
            0..2 => format!("n = (7 {} margin)\n", self.pick(&["/", "%"])),
            2 => first("(min(margin, 1) - 1)"),
            3 => first(&format!("({} - min(margin, 1))", array.extent(0))),
            _ => "var [Int] few = [4, 5, 6]\nn = few[(3 - margin)]\n".to_owned(),
        }
    }

    /// It never ends where `margin` is 0.
    fn loop_that_needs_margin(&mut self) -> String {
        let header = self.pick(&[
            "for var Int j = 0; j < 5; j += margin",
            "for var Int j = 6; j != 0; j -= margin",
            "for var Int j = (margin - 1); j != 0; j >>= 1",
            "while (n * margin) < 4",
        ]);
        format!("{header} {{\nn = ((n + 1) & 7)\n}}\n")
    }

    /// A slice, a shape or an assertion that is wrong in at most one round of a loop.
    pub(super) fn array_fault(&mut self, scope: &mut Scope, array: &Array) -> String {
        let (t, off) = (self.name("i"), self.name("off"));
        let (rounds, wrong_round) = (self.rng.usize(..4), self.rng.usize(..4));
        let mut text = self.keep(scope, &array.place, array.element, array.extents.clone());
        let copy = scope.arrays[scope.arrays.len() - 1].clone();
        text += &format!("for {t} in 0:{} {{\nvar Int {off} = ({t} == {wrong_round})\n", self.count(scope, rounds));
        if self.one_in(3) {
            text += &format!("print({{{t}}})\n");
        }
        text + &self.wrong_unless_zero(&copy, &off) + "}\n"
    }

    /// A statement that faults if `off` is 1, and not if it is 0.
    fn wrong_unless_zero(&mut self, array: &Array, off: &str) -> String {
        let (a, n, unread) = (&array.place, array.extent(0), self.name("unread"));
        let value = match self.rng.u32(..9) {
            0 => return format!("assert(({off} == 0), \"off\")\n"),
            1 => {
                let (name, element) = (self.name("same"), array.element);
                let rest = ", _".repeat(array.rank() - 1);
                let parameters = format!("{element}[n{rest}] x, {element}[n{rest}] y");
                self.declarations.push(format!("seq {name}({parameters}) : Int {{\nreturn n\n}}\n"));
                return format!("var {unread} = {name}({a}, {a}[{off}:])\n");
            }
            2 => format!("{a}[{off}:]"),
            3 => format!("{a}[{off}:({n} + {off})]"),
            4 => format!("{a}[(0 - {off}):({n} - {off})]"),
            5 => format!("{a}[::(1 - {off})]"),
            6 => format!("{a}[(arange({n}) + {off})]"),
            7 => format!("(({a}[{off}:] > 0) ? {a} : {a}[::-1])"),
            _ => format!("(({a} == amax({a}[({off} * {n}):])) ? {a}[::-1] : {a})"),
        };
        if array.is_writable && !self.one_in(3) {
            format!("{a} = {value}\n")
        } else {
            format!("var {unread} = {value}\n")
        }
    }

    /// A loop or branch that only the run knows to do nothing, around code that could not run without a fault.
    pub(super) fn dormant(&mut self, scope: &mut Scope, depth: u32) -> String {
        let (none, size, t) = (self.name("none"), self.name("size"), self.name("t"));
        let mut text = String::new();
        match scope.is_pure {
            true => self.declarations.push(format!("var Int {none} = arg_count()\n")),
            false => text += &format!("var Int {none} = arg_count()\n"),
        }
        let number = self.pick(&["4000000000000", "4000000000000", "4611686018427387904", "(-1)", "(-70000)", "3"]);
        text += &format!("var Long {size} = ({number} + {none})\n");

        let mut inside = scope.repeated(1);
        inside.add_index(&t);
        // What the body computes goes into a total, or it would be dead code.
        let (total, mut body) = (self.name("v"), String::new());
        for _ in 0..self.rng.usize(1..3) {
            let value = match (self.rng.u32(..6), self.rng.choice(inside.arrays.clone())) {
                (0, _) => format!("(7 {} {none})", self.pick(&["/", "%"])),
                (1, Some(array)) => self.any_cell(&inside, &array.row(&size)),
                _ => {
                    // Its true extent is `size`, but no pattern over it ever runs.
                    let extents = vec![self.shapes[0][0].min(self.work_limit() / inside.repeats).max(1)];
                    let array = Array { place: self.name("a"), element: self.element(), extents, is_writable: true };
                    body += &array.declare(std::slice::from_ref(&size), self.pick(&["", ", 1"]));
                    if !self.one_in(4) {
                        body += &self.produce(&inside, &array, 0);
                    }
                    inside.arrays.push(array.clone());
                    if self.one_in(5) { array.extent(0) } else { self.any_cell(&inside, &array) }
                }
            };
            body += &format!("{total} += Cast2Int({value})\n");
        }
        if let Some(array) = self.pick_recent(&inside.arrays).filter(|_| self.rng.bool()) {
            body += &self.wrong_unless_zero(&array, &format!("(1 + {none})"));
        }
        if self.one_in(4) {
            body += &self.step(&mut inside, depth);
        }
        let header = match self.rng.u32(..8) {
            6.. => format!("for {t} in 0:{none} {{"),
            0 => format!("var Int {t} = {none}\nif {t} > 0 {{"),
            1 => format!("var Int {t} = 0\nwhile {t} < {none} {{\n{t}++"),
            2 => format!("for var Int {t} = {none}; {t} > 0; {t}-- {{"),
            _ => format!("for var Int {t} = 0; {t} < {none}; {t}++ {{"),
        };
        text += &format!("var Int {total} = 0\n{header}\n{body}}}\n");
        scope.scalars.push(Scalar { name: total, element: Element::Int, is_writable: true });
        text
    }
}
