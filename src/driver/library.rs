//! Builds a shared library, with its C header and Python module.

use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use super::{Compilation, Error, link};
use crate::backend::llvm::Product;
use crate::bindings::{self, Library};

pub struct LibraryFiles {
    pub folder: PathBuf,
    /// A name in both C and Python.
    pub name: String,
}

impl LibraryFiles {
    pub fn library(&self) -> PathBuf {
        self.folder.join(bindings::file_name(&self.name))
    }

    pub fn header(&self) -> PathBuf {
        self.folder.join(format!("{}.h", self.name))
    }

    pub fn module(&self) -> PathBuf {
        self.folder.join(format!("{}.py", self.name))
    }

    pub fn kernels(&self) -> PathBuf {
        self.folder.join(format!("{}.ptx", self.name))
    }
}

impl Compilation {
    /// The program's entries are its exports.
    pub fn build_library(mut self, files: &LibraryFiles) -> Result<(), Error> {
        let (objects, image) = self.generate(Product::Library(&files.name))?;
        let stamp = format!("aptc_build_{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&objects));
        let library = Library { name: &files.name, exports: &image.exports, stamp };
        let mut texts =
            vec![(files.header(), bindings::c::header(&library)), (files.module(), bindings::python::module(&library))];
        texts.extend(image.kernels.map(|kernels| (files.kernels(), kernels.ptx)));
        link::link(&objects, Some(&library), &files.library(), &texts).map_err(Error::Surroundings)
    }
}
