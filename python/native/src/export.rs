//! An exported function, with its code for each kind of call so far.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aptc::hosting::{Cell, Code, Declared, Header, Instance, Operand, Specialised};
use aptc_runtime::abi::library::Argument;
use aptc_runtime::gpu::DeviceKind;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arguments::{self, Array};
use crate::numpy::NumPy;
use crate::program::Program;
use crate::{cells, errors, results};

/// Python's `aptc.Function` is a subclass, and has the method `_convert_and_call`.
#[pyclass(frozen, subclass, module = "aptc._native")]
pub struct Export {
    program: Py<Program>,
    number: usize,
    /// It is locked only while the interpreter is, and so never during a `fork`.
    versions: Mutex<Vec<(Instance, Version)>>,
}

/// The code and the number of its export, or the positions of the arrays that have to be copied first.
type Version = Result<(Arc<Code>, usize), Vec<usize>>;

/// What decides the version that a call needs.
struct Operands {
    generics: Vec<Cell>,
    /// By the position of the parameter.
    arrays: Vec<Option<Array>>,
}

/// The name, NumPy's name of the cells or the number of a generic type, the rank, and whether it is `inout`.
type Described<'a> = (&'a str, Option<&'static str>, Option<usize>, usize, bool);

fn describe(Operand { name, declared, rank, is_inout }: &Operand) -> Described<'_> {
    match *declared {
        Declared::Cell(cell) => (name, Some(cells::name(cell)), None, *rank, *is_inout),
        Declared::Generic(number) => (name, None, Some(number), *rank, *is_inout),
    }
}

impl Operands {
    fn instance(&self, header: &Header) -> Instance {
        let views = self.arrays.iter().map(|array| array.as_ref()?.placement.strides.clone()).collect();
        Instance { export: header.name.clone(), generics: self.generics.clone(), views }
    }

    fn fit(&self, Instance { generics, views, .. }: &Instance) -> bool {
        let strides = self.arrays.iter().map(|array| array.as_ref()?.placement.strides.as_ref());
        self.generics == *generics && strides.eq(views.iter().map(Option::as_ref))
    }

    /// Whether an array that is changed lies among the cells of another.
    fn may_overlap(&self, header: &Header) -> bool {
        let arrays =
            || self.arrays.iter().zip(&header.parameters).filter_map(|(array, own)| Some((array.as_ref()?, own)));
        let meets_another =
            |changed: &Array| arrays().any(|(other, _)| !std::ptr::eq(changed, other) && changed.may_overlap(other));
        arrays().any(|(array, parameter)| parameter.is_inout && meets_another(array))
    }
}

impl Export {
    fn header(&self) -> &Header {
        &self.program.get().description.exports[self.number]
    }

    fn device(&self) -> Option<DeviceKind> {
        self.program.get().module.settings.device
    }

    fn versions(&self) -> MutexGuard<'_, Vec<(Instance, Version)>> {
        self.versions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn dense_instance(&self, generics: Vec<Cell>) -> Instance {
        let Header { name, parameters, .. } = self.header();
        Instance { export: name.clone(), generics, views: vec![None; parameters.len()] }
    }

    /// The arguments in the order of the parameters, if each is given once.
    fn bind<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> Option<Vec<Bound<'py, PyAny>>> {
        let (parameters, mut values) = (&self.header().parameters, Vec::from_iter(args));
        if values.len() + kwargs.map_or(0, |kwargs| kwargs.len()) != parameters.len() {
            return None;
        }
        for parameter in &parameters[values.len()..] {
            values.push(kwargs?.get_item(&parameter.name).ok()??);
        }
        Some(values)
    }

    /// Without `generics`, each is that of the first array that has it. Fails with the position of an array that cannot
    /// be passed as it is, or with none if a type is left open.
    fn operands(
        &self,
        values: &[Bound<PyAny>],
        generics: Option<Vec<Cell>>,
        numpy: &NumPy,
    ) -> Result<Operands, Vec<usize>> {
        let (header, mut arrays) = (self.header(), Vec::with_capacity(values.len()));
        let is_for_gpu = self.device().is_some();
        for (position, (parameter, value)) in header.parameters.iter().zip(values).enumerate() {
            arrays.push(
                (parameter.rank > 0)
                    .then(|| {
                        Array::on_host(value, numpy)
                            .or_else(|| Array::on_device(value).filter(|_| is_for_gpu))
                            .ok_or_else(|| vec![position])
                    })
                    .transpose()?,
            );
        }
        let declared = || header.parameters.iter().zip(&arrays).map(|(own, array)| Some((own, array.as_ref()?)));
        let infer = |number| declared().flatten().find(|(own, _)| own.declared == Declared::Generic(number));
        let inferred = || (0..header.generics.len()).map(|number| Some(infer(number)?.1.cell)).collect();
        let generics = generics.or_else(inferred).ok_or_else(Vec::new)?;
        let misfits = |(parameter, array): (&Operand, &Array)| {
            !cells::fits(array.cell, parameter.cell(&generics))
                || array.rank != parameter.rank
                || parameter.is_inout && (!array.is_writable || array.placement.repeats_cells())
                // Only the cells themselves are to travel.
                || is_for_gpu && !array.is_on_device && array.placement.strides.is_some()
        };
        let misfit = declared().position(|own| own.is_some_and(misfits));
        misfit.map_or(Ok(Operands { generics, arrays }), |position| Err(vec![position]))
    }

    fn version(&self, py: Python, operands: &Operands) -> PyResult<Version> {
        if let Some((_, known)) = self.versions().iter().find(|(instance, _)| operands.fit(instance)) {
            return Ok(known.clone());
        }
        let (Program { module, path, .. }, instance) = (self.program.get(), operands.instance(self.header()));
        let version =
            match py.detach(|| module.specialise(&instance)).map_err(|error| errors::of_compiler(error, path))? {
                Specialised::Code(code) => Ok((code.into(), 0)),
                Specialised::NeedsCopies(positions) => Err(positions),
            };
        self.versions().push((instance, version.clone()));
        Ok(version)
    }

    /// Gives `None` if an argument has to be converted first.
    ///
    /// # Safety
    /// No array that is changed shares a cell with another.
    unsafe fn call<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
        operands: &Operands,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (Header { parameters, results, .. }, generics) = (self.header(), &operands.generics);
        let mut arguments: Vec<Argument> = Vec::with_capacity(parameters.len());
        for ((parameter, value), array) in parameters.iter().zip(values).zip(&operands.arrays) {
            let scalar = || arguments::scalar(value, parameter.cell(generics));
            let Some(argument) = array.as_ref().map(Array::argument).or_else(scalar) else { return Ok(None) };
            arguments.push(argument);
        }
        let Ok((code, number)) = self.version(py, operands)? else { return Ok(None) };
        let (caller, entry) =
            (code.hosted.caller().map_err(|failure| errors::of_call(py, failure))?, code.entries[number]);
        // SAFETY: the code was made for these types and layouts, `operands` holds on to the arrays and has seen that
        // they are aligned and writable where they have to be, and the rest is the caller's promise.
        let returned = py.detach(|| unsafe { caller.call(number, entry, arguments) });
        results::to_python(
            py,
            returned.map_err(|failure| errors::of_call(py, failure))?,
            results,
            generics,
            self.device(),
        )
        .map(Some)
    }

    /// For arguments that have been through the rules in Python.
    fn converted(
        &self,
        py: Python,
        values: &[Bound<PyAny>],
        generics: &[String],
    ) -> PyResult<Result<Operands, Vec<usize>>> {
        let generics = generics.iter().map(|name| cells::named(name)).collect::<PyResult<_>>()?;
        Ok(self.operands(values, Some(generics), NumPy::get(py)?))
    }

    fn unconverted(&self) -> PyErr {
        PyTypeError::new_err(format!("bug in aptc: an argument of {} has not been converted", self.header().name))
    }
}

#[pymethods]
impl Export {
    #[new]
    fn new(program: Py<Program>, number: usize) -> Self {
        let export = Self { program, number, versions: Mutex::default() };
        let code = &export.program.get().code;
        let position = code.hosted.exports().iter().position(|own| own.name == export.header().name);
        export
            .versions()
            .extend(position.map(|position| (export.dense_instance(Vec::new()), Ok((code.clone(), position)))));
        export
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, export) = (this.py(), this.get());
        if let Some(values) = export.bind(args, kwargs)
            && let Ok(operands) = export.operands(&values, None, NumPy::get(py)?)
            && !operands.may_overlap(export.header())
            // SAFETY: that has just been seen.
            && let Some(result) = unsafe { export.call(py, &values, &operands) }?
        {
            return Ok(result);
        }
        this.call_method("_convert_and_call", args, kwargs)
    }

    /// The name, the heading, the documentation, the generic types, the parameters and the results.
    fn _header(&self) -> (&str, &str, &str, &[String], Vec<Described<'_>>, Vec<Described<'_>>) {
        let Header { spelling, heading, documentation, generics, parameters, results, .. } = self.header();
        let [parameters, results] = [parameters, results].map(|list| list.iter().map(describe).collect());
        (spelling, heading, documentation, generics, parameters, results)
    }

    /// The positions of some arrays that have to be made dense. With none, the call is ready.
    fn _misfits(&self, py: Python, values: Vec<Bound<PyAny>>, generics: Vec<String>) -> PyResult<Vec<usize>> {
        Ok(match self.converted(py, &values, &generics)? {
            Ok(operands) => self.version(py, &operands)?.err().unwrap_or_default(),
            Err(positions) => positions,
        })
    }

    fn _run<'py>(
        &self,
        py: Python<'py>,
        values: Vec<Bound<'py, PyAny>>,
        generics: Vec<String>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let operands = self.converted(py, &values, &generics)?.map_err(|_| self.unconverted())?;
        // SAFETY: the rules in Python have compared the cells themselves.
        unsafe { self.call(py, &values, &operands) }?.ok_or_else(|| self.unconverted())
    }

    /// Without a call, for dense arrays and the types that were compiled last, or else `Double`.
    fn _explain(&self, py: Python, call: Option<(Vec<Bound<PyAny>>, Vec<String>)>) -> PyResult<String> {
        let instance = match call {
            Some((values, generics)) => {
                self.converted(py, &values, &generics)?.map_err(|_| self.unconverted())?.instance(self.header())
            }
            None => {
                let last = self.versions().last().map(|(instance, _)| instance.generics.clone());
                self.dense_instance(last.unwrap_or_else(|| vec![cells::DOUBLE; self.header().generics.len()]))
            }
        };
        let Program { module, path, .. } = self.program.get();
        py.detach(|| module.explain(&instance)).map_err(|error| errors::of_compiler(error, path))
    }
}
