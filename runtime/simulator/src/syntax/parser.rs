//! Builds the tree from tokens. It never recurses, so no nesting can overflow the stack.

use super::lexer::{Token, is_word_character, literal, tokenize};
use super::{Function, Instruction, Literal, Module, Operand, Scalar, Statement, Variable, error_at};
use crate::types::{Space, Type};
use aptc_gpu::{DeviceError, Result};

/// Keeps sums of sizes far from overflow.
const MAX_VARIABLE_BYTES: u64 = 1 << 32;

pub fn parse(text: &str) -> Result<Module<'_>> {
    Parser { tokens: tokenize(text)?, position: 0 }.module()
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
}

impl<'a> Parser<'a> {
    /// Empty at the end of the text.
    fn peek(&self) -> &'a str {
        self.tokens.get(self.position).map_or("", |token| token.text)
    }

    fn line(&self) -> u32 {
        self.tokens.get(self.position).or(self.tokens.last()).map_or(1, |token| token.line)
    }

    fn expected(&self, what: &str) -> DeviceError {
        match self.peek() {
            "" => error_at(self.line(), format!("expected {what}, found the end of the text")),
            found => error_at(self.line(), format!("expected {what}, found `{found}`")),
        }
    }

    fn eat_if<T>(&mut self, recognize: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let value = recognize(self.peek())?;
        self.position += 1;
        Some(value)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.eat_if(|found| (found == text).then_some(())).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Result<&'a str> {
        let starts_name = |first: char| is_word_character(first) && first != '.' && !first.is_ascii_digit();
        self.eat_if(|word| word.starts_with(starts_name).then_some(word)).ok_or_else(|| self.expected("a name"))
    }

    fn integer(&mut self) -> Result<u64> {
        let integer = |word| if let Literal::Integer(value) = literal(word)? { Some(value) } else { None };
        self.eat_if(integer).ok_or_else(|| self.expected("an integer"))
    }

    fn scalar_type(&mut self) -> Result<Type> {
        self.eat_if(|word| Type::from_name(word.strip_prefix('.')?)).ok_or_else(|| self.expected("a type"))
    }

    fn space(&mut self) -> Option<Space> {
        self.eat_if(|word| Space::from_name(word.strip_prefix('.')?))
    }

    /// Items between commas, and the token that closes them.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn skip_line(&mut self) {
        let line = self.line();
        while self.tokens.get(self.position).is_some_and(|token| token.line == line) {
            self.position += 1;
        }
    }

    fn skip_past(&mut self, end: &str) -> Result<()> {
        while ![end, ""].contains(&self.peek()) {
            self.position += 1;
        }
        self.expect(end)
    }

    fn module(mut self) -> Result<Module<'a>> {
        let mut module = Module::default();
        if self.peek() != ".version" {
            return Err(self.expected("`.version`"));
        }
        loop {
            match self.peek() {
                "" => return Ok(module),
                ".version" | ".target" | ".file" => self.skip_line(),
                ".section" => self.skip_past("}")?,
                ".pragma" => self.skip_past(";")?,
                ".visible" | ".extern" | ".weak" | ".common" => self.position += 1,
                ".address_size" => {
                    self.position += 1;
                    self.expect("64")?;
                }
                ".entry" | ".func" => module.functions.extend(self.function()?),
                _ => {
                    module.variables.push(self.variable()?);
                    self.expect(";")?;
                }
            }
        }
    }

    fn variable(&mut self) -> Result<Variable<'a>> {
        let line = self.line();
        let space = self.space().ok_or_else(|| self.expected("a declaration"))?;
        let stated_alignment = if self.eat(".align") { Some(self.integer()?) } else { None };
        let element = self.scalar_type()?;
        // These describe what a parameter points to, not the parameter.
        if self.eat(".ptr") {
            self.space();
            if self.eat(".align") {
                self.integer()?;
            }
        }
        let name = self.name()?;
        let mut bytes = element.bytes() as u64;
        while self.eat("[") {
            bytes = if self.peek() == "]" { 0 } else { bytes.saturating_mul(self.integer()?) };
            self.expect("]")?;
        }
        let initializer = match self.eat("=") {
            true if self.eat("{") => self.list("}", Self::scalar)?,
            true => vec![self.scalar()?],
            false => Vec::new(),
        };
        let initialized_bytes = (initializer.len() * element.bytes()) as u64;
        if bytes == 0 {
            bytes = initialized_bytes;
        }
        let alignment = stated_alignment.unwrap_or(element.bytes() as u64);
        if !alignment.is_power_of_two() || alignment.max(bytes) > MAX_VARIABLE_BYTES || initialized_bytes > bytes {
            return Err(error_at(line, format!("`{name}` has an invalid size or alignment")));
        }
        Ok(Variable { line, name, space, element, alignment: alignment as usize, bytes: bytes as usize, initializer })
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if self.eat("(") { self.list(")", Self::variable) } else { Ok(Vec::new()) }
    }

    fn extents(&mut self) -> Result<[u32; 3]> {
        let mut extents = [1; 3];
        for extent in &mut extents {
            *extent = self.integer()?.try_into().unwrap_or(u32::MAX);
            if !self.eat(",") {
                break;
            }
        }
        Ok(extents)
    }

    /// Gives `None` for a declaration without a body.
    fn function(&mut self) -> Result<Option<Function<'a>>> {
        let (line, is_kernel) = (self.line(), self.peek() == ".entry");
        self.position += 1;
        let (results, name, parameters) = (self.parameters()?, self.name()?, self.parameters()?);
        let (mut max_threads, mut required_block) = (None, None);
        while !self.eat("{") {
            if self.eat(";") {
                return Ok(None);
            } else if self.eat(".maxntid") {
                max_threads = Some(self.extents()?.into_iter().map(u64::from).fold(1, u64::saturating_mul));
            } else if self.eat(".reqntid") {
                required_block = Some(self.extents()?);
            } else if self.eat(".minnctapersm") || self.eat(".maxnreg") {
                self.integer()?;
            } else if !self.eat(".noreturn") {
                return Err(self.expected("`{`"));
            }
        }
        let body = self.body()?;
        Ok(Some(Function { line, name, is_kernel, results, parameters, max_threads, required_block, body }))
    }

    fn body(&mut self) -> Result<Vec<(u32, Statement<'a>)>> {
        let mut body = Vec::new();
        let mut depth = 0usize;
        loop {
            let line = self.line();
            if self.eat("{") {
                depth += 1;
                body.push((line, Statement::OpenScope));
            } else if self.eat("}") {
                let Some(outer) = depth.checked_sub(1) else { return Ok(body) };
                depth = outer;
                body.push((line, Statement::CloseScope));
            } else if self.peek() == ".loc" {
                self.skip_line();
            } else if self.eat(".pragma") {
                self.skip_past(";")?;
            } else if self.eat(".reg") {
                let of = self.scalar_type()?;
                body.extend(self.list(";", |parser| Ok((line, parser.registers(of)?)))?);
            } else if self.peek().starts_with('.') {
                body.push((line, Statement::Variable(self.variable()?)));
                self.expect(";")?;
            } else {
                body.push((line, self.label_or_instruction()?));
            }
        }
    }

    fn registers(&mut self, of: Type) -> Result<Statement<'a>> {
        let name = self.name()?;
        let mut count = None;
        if self.eat("<") {
            count = Some(self.integer()?);
            self.expect(">")?;
        }
        Ok(Statement::Registers { name, count, of })
    }

    fn label_or_instruction(&mut self) -> Result<Statement<'a>> {
        let mut guard = None;
        if self.eat("@") {
            let wanted = !self.eat("!");
            guard = Some((self.name()?, wanted));
        }
        let name = self.name()?;
        Ok(if guard.is_some() || !self.eat(":") {
            Statement::Instruction(Instruction { guard, opcode: name, operands: self.list(";", Self::operand)? })
        } else if self.eat(".branchtargets") {
            Statement::BranchTargets { name, labels: self.list(";", Self::name)? }
        } else {
            Statement::Label(name)
        })
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        Ok(if self.eat("[") {
            let address = self.scalar()?;
            self.expect("]")?;
            Operand::Address(address)
        } else if self.eat("{") {
            Operand::Vector(self.list("}", Self::scalar)?)
        } else if self.eat("(") {
            Operand::List(self.list(")", Self::scalar)?)
        } else {
            let first = self.scalar()?;
            if self.eat("|") { Operand::Pair(first, self.scalar()?) } else { Operand::Scalar(first) }
        })
    }

    fn scalar(&mut self) -> Result<Scalar<'a>> {
        if self.eat("!") {
            return Ok(Scalar::Not(self.name()?));
        }
        if self.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            let negative = self.eat("-");
            return Ok(Scalar::Literal(match self.eat_if(literal).ok_or_else(|| self.expected("a number"))? {
                value if !negative => value,
                Literal::Integer(value) => Literal::Integer(value.wrapping_neg()),
                Literal::Single(bits) => Literal::Single(bits ^ 1 << 31),
                Literal::Double(value) => Literal::Double(-value),
            }));
        }
        let mut name = self.name()?;
        // Only global and constant variables appear here, and their generic addresses are their own.
        if name == "generic" && self.eat("(") {
            name = self.name()?;
            self.expect(")")?;
        }
        let offset = match (self.eat("+"), self.eat("-")) {
            (_, true) => self.integer()?.wrapping_neg(),
            (true, false) => self.integer()?,
            (false, false) => 0,
        };
        Ok(Scalar::Name(name, offset))
    }
}
