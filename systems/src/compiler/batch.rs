//! Many files in one run: which outputs they get, and how they share a pool.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use clew_engine::{Fault, Timings};
use clew_machine::Emit;
use clew_module::{Error, Source, Warning};
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use crate::runner::panic_message;
use crate::{Compiler, write_whole_file};

/// Those of the files that a folder stands for.
const EXTENSIONS: [&str; 3] = ["ll", "bc", "mir"];

/// Files to compile, each with an output of its own. [`Compiler::compile_batch`] compiles them.
#[derive(Clone, Debug)]
pub struct Batch {
    files: Vec<BatchFile>,
}

/// One file of a [`Batch`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchFile {
    /// What is read.
    pub input: PathBuf,
    /// What is written.
    pub output: PathBuf,
    /// The size of the input, or 0 if it can't be read.
    pub bytes: u64,
}

/// What became of a [`Batch`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct BatchOutcome {
    /// One for each file that failed, in input order.
    pub errors: Vec<Error>,
    /// Those of the other files, in input order.
    pub warnings: Vec<Warning>,
    /// Where the time of the other files went.
    pub timings: Timings,
}

impl Batch {
    /// Finds the files and names their outputs in `folder`, writing nothing.
    ///
    /// An input is a file, a folder, or `@` and the name of a file that lists files and folders, quoted as for a
    /// shell. A folder stands for every `.ll`, `.bc` and `.mir` file below it, and they keep their places relative to it.
    /// It is an error if two inputs would write one output, or if an output would replace an input.
    pub fn plan(
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        folder: impl AsRef<Path>,
        emit: Emit,
    ) -> Result<Self, Error> {
        let extension = match emit {
            Emit::Assembly => "s",
            Emit::Mir => "mir",
            Emit::Ron => "ron",
            _ => "o",
        };
        let mut files = Vec::new();
        for argument in inputs {
            for path in named_by(argument.as_ref())? {
                files.extend(files_at(&path)?.into_iter().map(|(input, relative)| BatchFile {
                    bytes: fs::metadata(&input).map_or(0, |metadata| metadata.len()),
                    output: folder.as_ref().join(relative.with_extension(extension)),
                    input,
                }));
            }
        }
        refuse_clashes(&files)?;
        Ok(Self { files })
    }

    /// The files, in input order.
    pub fn files(&self) -> &[BatchFile] {
        &self.files
    }
}

impl Compiler {
    /// Compiles and writes every file that it can, on the current rayon pool, and calls `on_done` after each attempt.
    ///
    /// Each thread takes the largest file left, so no more files are in memory than there are threads. A thread that
    /// finds none left takes functions from the files still in flight.
    pub fn compile_batch(&self, batch: &Batch, on_done: impl Fn(&BatchFile) + Sync) -> BatchOutcome {
        let mut queue: Vec<_> = batch.files.iter().enumerate().collect();
        queue.sort_by_key(|(_, file)| Reverse(file.bytes));
        let taken = AtomicUsize::new(0);
        let drain = |_| {
            let (mut results, mut timings) = (Vec::new(), Timings::default());
            while let Some(&(position, file)) = queue.get(taken.fetch_add(1, Ordering::Relaxed)) {
                results.push((position, self.compile_file(file, &mut timings)));
                on_done(file);
            }
            (results, timings)
        };
        let workers = (0..rayon::current_num_threads().min(queue.len())).into_par_iter().with_max_len(1);
        let (mut results, mut outcome) = (Vec::new(), BatchOutcome::default());
        for (some, time) in workers.map(drain).collect::<Vec<_>>() {
            results.extend(some);
            outcome.timings.merge(time);
        }
        results.sort_unstable_by_key(|(position, _)| *position);
        for (_, result) in results {
            match result {
                Ok(warnings) => outcome.warnings.extend(warnings),
                Err(error) => outcome.errors.push(error),
            }
        }
        outcome
    }

    fn compile_file(&self, file: &BatchFile, timings: &mut Timings) -> Result<Vec<Warning>, Error> {
        let source = timings.measure("read", "file", || Source::read(&file.input))?;
        // Even a fault in the reader or the writer must not stop the other files.
        let mut output = catch_unwind(AssertUnwindSafe(|| self.compile(&source))).unwrap_or_else(|payload| {
            Err(Error::from_fault(Fault::internal(format!("internal fault: {}", panic_message(&*payload))), &source))
        })?;
        timings.merge(std::mem::take(&mut output.timings));
        let write = || {
            file.output.parent().map_or(Ok(()), fs::create_dir_all)?;
            write_whole_file(&file.output, &output.bytes)
        };
        let written = timings.measure("write", "file", write);
        written.map_err(|error| Error::new(format!("cannot write {}: {error}", file.output.display())))?;
        Ok(output.warnings)
    }
}

/// The paths that a response file lists, or else the argument itself.
fn named_by(argument: &Path) -> Result<Vec<PathBuf>, Error> {
    let Some(name) = argument.as_os_str().as_bytes().strip_prefix(b"@") else { return Ok(vec![argument.to_owned()]) };
    let list = Source::read(OsStr::from_bytes(name))?;
    let text = list.text().strip_prefix("\u{feff}".as_bytes()).unwrap_or(list.text());
    let text: Vec<u8> = text.iter().copied().filter(|&byte| byte != b'\r').collect();
    let words = shlex::bytes::split(&text).ok_or_else(|| Error::new(format!("{}: a quote is not closed", list.name())));
    Ok(words?.iter().map(|word| OsStr::from_bytes(word).into()).collect())
}

/// The files that a path stands for, each with its path relative to the output folder.
fn files_at(path: &Path) -> Result<Vec<(PathBuf, PathBuf)>, Error> {
    if !path.is_dir() {
        let name = path.file_name().ok_or_else(|| Error::new(format!("`{}` names no file", path.display())))?;
        return Ok(vec![(path.to_owned(), name.into())]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name() {
        let file = entry.map_err(|error| Error::new(format!("cannot list {}: {error}", path.display())))?.into_path();
        // This follows links, so one that dangles, as an editor's lock does, is no file.
        if file.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
            && file.is_file()
        {
            let relative = file.strip_prefix(path).unwrap_or(&file).to_owned();
            files.push((file, relative));
        }
    }
    if files.is_empty() {
        return Err(Error::new(format!("there is no .ll, .bc or .mir file below {}", path.display())));
    }
    Ok(files)
}

fn refuse_clashes(files: &[BatchFile]) -> Result<(), Error> {
    let inputs: FxHashSet<_> = files.iter().filter_map(|file| fs::canonicalize(&file.input).ok()).collect();
    let mut writers = FxHashMap::default();
    for BatchFile { input, output, .. } in files {
        let behind_links = fs::canonicalize(output).unwrap_or_else(|_| output.clone());
        let (input, output) = (input.display(), output.display());
        if inputs.contains(&behind_links) {
            return Err(Error::new(format!("the output of {input} would overwrite the input {output}")));
        }
        if let Some(earlier) = writers.insert(behind_links, input.to_string()) {
            return Err(Error::new(format!("{earlier} and {input} would both be written to {output}")));
        }
    }
    Ok(())
}
