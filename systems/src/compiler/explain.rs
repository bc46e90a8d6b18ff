//! The compilations behind `clew explain`.

use clew_emit::Omissions;
use clew_engine::{Fault, GlobalId, Stage, Timings};
use clew_machine::compiled::CompiledFunction;
use clew_module::{Error, Source};

use super::{Compiler, compile_function};
use crate::explain;
use crate::explain::{Draft, InputLines, Trace};
use crate::input::{Input, error_in};
use crate::runner::Runner;

impl Compiler {
    /// Says why variables and arguments are missing from the object that [`Self::compile`] would make.
    ///
    /// `function` is a symbol, or a name in the source, which may stand for several unless it has a signature. Without
    /// one, all that the object has are explained, in its order. The error for an unknown name gives the nearest.
    pub fn explain(&self, source: &Source, function: Option<&str>) -> Result<Vec<explain::Function>, Error> {
        self.try_explain(source, function).map_err(|fault| error_in(source, fault))
    }

    /// Follows the instructions of the first function of that name through the stages.
    pub fn trace(&self, source: &Source, function: &str) -> Result<Trace, Error> {
        let trace = || {
            let input = Input::read(source, &self.options)?;
            let mut runner = Runner::new(&self.pipeline()?, &input);
            runner.begin(&input, explain::functions_named(&input.module, function).map_err(Fault::refusal)?[0])?;
            explain::trace(&mut runner, &InputLines::of(source))
        };
        trace().map_err(|fault| error_in(source, fault))
    }

    fn try_explain(&self, source: &Source, function: Option<&str>) -> Result<Vec<explain::Function>, Fault> {
        let (input, lines) = (Input::read(source, &self.options)?, InputLines::of(source));
        let wanted =
            function.map(|name| explain::functions_named(&input.module, name).map_err(Fault::refusal)).transpose()?;
        let explain = |runner: &mut Runner| {
            if wanted.as_ref().is_some_and(|wanted| !wanted.contains(&runner.definition().id)) {
                return Ok((compile_function(runner)?, None));
            }
            runner.load()?;
            explain::prepare(&mut runner.function());
            compile_and_draft(runner, &lines).map(|(compiled, draft)| (compiled, Some(draft)))
        };
        let outcomes = self.each_needed_function(&input, None, explain, |(compiled, _)| compiled)?;
        if let Some(name) = function.filter(|_| outcomes.iter().all(|(_, (_, draft))| draft.is_none())) {
            let problem = "has no code of its own: it is inlined wherever it is called, so ask about one of its lines";
            return Err(Fault::refusal(format!("`{name}` {problem}")));
        }
        let (functions, drafts): (Vec<_>, Vec<_>) =
            outcomes.into_iter().map(|(id, (compiled, draft))| ((id, compiled), draft)).unzip();
        let (_, omissions) = write_with_omissions(&input, functions)?;
        Ok(drafts.into_iter().flatten().map(|draft| draft.finish(&omissions)).collect())
    }
}

/// Finishes a function that has been [prepared](explain::prepare).
pub(super) fn compile_and_draft(runner: &mut Runner, lines: &InputLines) -> Result<(CompiledFunction, Draft), Fault> {
    runner.run_through(Stage::Collect)?;
    let definition = runner.definition();
    let draft = Draft::of(&runner.function(), &definition, lines)?;
    Ok((runner.take_compiled(), draft))
}

pub(super) fn write_with_omissions(
    input: &Input,
    functions: Vec<(GlobalId, CompiledFunction)>,
) -> Result<(Vec<u8>, Omissions), Fault> {
    let (mut omissions, timings) = (Omissions::new(), &mut Timings::default());
    let object = clew_emit::write_object(&input.module, &input.options, functions, timings, Some(&mut omissions))?;
    omissions.sort_by_key(|(id, _)| *id);
    Ok((object, omissions))
}
