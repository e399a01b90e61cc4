//! Output, data files and services. Each request to the host takes the status so far, and gives the next.

use aptc_inet::Operator;
use aptc_inet::host::Request;

use super::Lowering;
use super::builder::Value;
use super::order::WaitsFor;
use crate::apt::*;
use crate::source::Span;

impl Lowering<'_> {
    fn request(&mut self, request: Request, operands: &[Value]) -> Value {
        let mut status = self.progress.status;
        if status != Value::ZERO && operands.iter().any(|operand| operand.bits().is_none()) {
            // After a fault an operand may be an eraser, which would take the request and the fault with it.
            status = self.net.ask(Request::Raise, &[status]);
        }
        self.net.ask(request, &[&[status], operands].concat())
    }

    fn effect(&mut self, request: Request, operands: &[Value]) {
        let status = self.request(request, operands);
        self.advance(WaitsFor::All, status);
    }

    /// For a request that gives a value.
    fn inquire(&mut self, request: Request, operands: &[Value]) -> Value {
        let answer = self.request(request, operands);
        let status = self.net.ask(Request::Done, &[answer]);
        self.advance(WaitsFor::All, status);
        answer
    }

    fn send(&mut self, element: Element, extents: &[Value], cells: Value) {
        self.effect(Request::Item, &[&[Value::number(element, 0)], extents].concat());
        let status = self.net.send(cells, extents.len(), self.progress.status);
        self.advance(WaitsFor::All, status);
    }

    fn receive(&mut self, model: Value, rank: usize) -> Value {
        let [array, status] = self.net.receive(model, rank, self.progress.status);
        self.advance(WaitsFor::All, status);
        array
    }

    pub fn print(&mut self, file: Option<&Expr>, items: &[Argument], span: Span) {
        let operands: Vec<_> = [self.site(span)].into_iter().chain(file.map(|file| self.expr(file))).collect();
        for item in items {
            match item {
                Argument::Scalar(value) => {
                    let cell = self.expr(value);
                    self.send(value.ty, &[], cell);
                }
                Argument::Array(place) | Argument::Mutable(place) => {
                    let spot = self.spot(place);
                    let (cells, extents) = (self.load(&spot), self.extents(place.data, place.subscripts.len()));
                    self.send(self.program.data[place.data].element, &extents, cells);
                }
            }
        }
        self.effect(Request::Print, &operands);
    }

    /// The path, and then the picks.
    fn data_file(&mut self, DataFile { path, picks }: &DataFile) -> Vec<Value> {
        [path].into_iter().chain(picks).map(|value| self.expr(value)).collect()
    }

    /// The old cells go to the host too, since a short file may leave some of them.
    pub fn read(&mut self, target: &Place, file: &DataFile, span: Span) {
        let (spot, file, site) = (self.spot(target), self.data_file(file), self.site(span));
        let (old, extents) = (self.store(&spot, Value::Nothing), self.extents(target.data, target.subscripts.len()));
        self.send(self.program.data[target.data].element, &extents, old);
        self.effect(Request::Read, &[&[site], &file[..]].concat());
        let new = self.receive(old, extents.len());
        self.store(&spot, new);
    }

    /// The array in a file, and its extents.
    pub fn open(&mut self, file: &DataFile, element: Element, rank: usize, span: Span) -> (Value, Vec<Value>) {
        let (file, site, zero) = (self.data_file(file), self.site(span), Value::number(element, 0));
        self.effect(Request::Open, &[&[site, file[0], zero, Value::long(rank as i64)], &file[1..]].concat());
        let extents: Vec<_> =
            (0..rank).map(|axis| self.inquire(Request::Extent, &[Value::long(axis as i64)])).collect();
        let model = self.allocate(element, &extents, zero, span);
        (self.receive(model, rank), extents)
    }

    pub fn serve(&mut self, service: Service, Call { result, arguments, .. }: &Call, span: Span) {
        let element = self.program.data.service_element(service, *result, arguments);
        let mut operands =
            vec![self.site(span), Value::number(Element::UInt8, service as u64), Value::number(element, 0)];
        for argument in arguments {
            let Argument::Scalar(argument) = argument else { unreachable!("services take scalars") };
            operands.push(self.expr(argument));
        }
        let bits = self.inquire(Request::Serve, &operands);
        if let &Some(result) = result {
            let value = self.net.operate(Operator::Bits(Element::Long, self.program.data[result].element), &[bits]);
            self.bind(result, value, &[]);
        }
    }
}
