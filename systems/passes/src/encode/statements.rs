//! The bytes of inline assembly. A statement starts at the greatest alignment that it asks for anywhere, so all
//! distances within it are known.

use std::borrow::Cow;

use clew_engine::{Assembly, Entity, Fault, Function};
use clew_machine::assembler::{Chunk, Context, Section, assemble};
use clew_machine::compiled::{Placement, Statement};
use clew_machine::{Definition, assembly};

/// The statements of one function, as far as it has been encoded.
pub(super) struct Statements<'module> {
    definition: &'module Definition,
    /// What the module and the earlier statements have defined.
    context: Cow<'module, Context>,
    /// Each with the index of its instruction among those placed.
    assembled: Vec<(usize, Statement)>,
}

impl<'module> Statements<'module> {
    pub fn new(definition: &'module Definition) -> Self {
        Self { definition, context: Cow::Borrowed(&definition.module.assembly_context), assembled: Vec::new() }
    }

    /// What a statement puts in the function. `index` is the place that its instruction will have.
    pub fn assemble(
        &mut self,
        function: &Function,
        entity: Entity,
        statement: &Assembly,
        index: usize,
    ) -> Result<Section, Fault> {
        let operands = (statement, function.instruction(entity));
        let text = assembly::expand(function, self.definition, operands, self.assembled.len())
            .map_err(|construct| Fault::unsupported(function, entity, construct))?;
        let position = function.location(entity).text;
        let chunk = Chunk { text, position, is_inline: true, is_intel: statement.is_intel };
        let target = self.definition.module.target;
        let mut unit = assemble(&[&chunk], &target, &self.context)?;
        let is_whole = unit.is_only_bytes() && unit.context.is_none();
        if let Some(context) = unit.context {
            self.context = Cow::Owned(context);
        }
        let section = unit.sections.swap_remove(0);
        if !section.size.is_multiple_of(target.nop_bytes().into()) {
            return Err(Fault::unsupported(
                function,
                entity,
                "inline assembly that leaves its instructions misaligned",
            ));
        }
        self.assembled.push((index, Statement { code: 0..0, chunk, is_whole }));
        Ok(section)
    }

    pub fn placed(self, placement: &Placement) -> Vec<Statement> {
        let place = |(index, statement): (usize, Statement)| {
            let placed = placement.instructions[index];
            Statement { code: placed.start..placed.end, ..statement }
        };
        self.assembled.into_iter().map(place).collect()
    }
}
