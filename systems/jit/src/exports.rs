//! The names that modules define, and which definition of each is in force.

use std::io;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::architecture::Transfer;
use crate::loaded::{Loaded, Switch};

/// A symbol that later modules can name.
pub(crate) struct Export {
    pub name: Box<[u8]>,
    pub address: usize,
    pub kind: Kind,
    pub is_weak: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// It starts with a switch. `signature` is a digest of its type.
    Function {
        switch: Switch,
        signature: u64,
    },
    ThreadLocal,
    Other,
}

pub(crate) struct Definition {
    pub owner: Weak<Loaded>,
    pub address: usize,
    pub kind: Kind,
    pub is_weak: bool,
    state: State,
    /// Where its switch goes.
    diverted_to: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Its module's constructors may still be running, so earlier definitions aren't diverted to it yet.
    Arriving,
    Ready,
    /// Its module stays in memory for as long as something uses it.
    Freed,
}

/// The definitions of each name, oldest first. At least one is not freed.
#[derive(Default)]
pub(crate) struct Exports(FxHashMap<Box<[u8]>, SmallVec<[Definition; 1]>>);

impl Exports {
    /// The newest.
    pub fn get(&self, name: &[u8]) -> Option<&Definition> {
        self.0.get(name)?.iter().rfind(|definition| definition.state != State::Freed)
    }

    pub fn add(&mut self, owner: &Arc<Loaded>, Export { name, address, kind, is_weak }: Export) {
        let definitions = self.0.entry(name).or_default();
        let state = if definitions.is_empty() { State::Ready } else { State::Arriving };
        definitions.push(Definition { owner: Arc::downgrade(owner), address, kind, is_weak, state, diverted_to: None });
    }

    /// Sends the callers of a name's earlier definitions to that of a module. See [`Self::remove`] for `held`.
    pub fn complete(&mut self, owner: &Arc<Loaded>, name: &[u8], held: &mut Vec<Arc<Loaded>>) -> io::Result<()> {
        self.change(owner, name, State::Ready, held)
    }

    /// Takes a module's definition out of force. `held` gets the modules that this patched, for the caller to drop
    /// once it holds no lock, since that may run destructors.
    pub fn remove(&mut self, owner: &Arc<Loaded>, name: &[u8], held: &mut Vec<Arc<Loaded>>) -> io::Result<()> {
        self.change(owner, name, State::Freed, held)
    }

    fn change(
        &mut self,
        owner: &Arc<Loaded>,
        name: &[u8],
        state: State,
        held: &mut Vec<Arc<Loaded>>,
    ) -> io::Result<()> {
        let Some(definitions) = self.0.get_mut(name) else { return Ok(()) };
        definitions.retain(|definition| definition.owner.strong_count() > 0);
        if let Some(own) = definitions.iter_mut().rfind(|definition| definition.owner.as_ptr() == Arc::as_ptr(owner)) {
            own.state = state;
        }
        let in_force = definitions.iter().rfind(|definition| definition.state == State::Ready);
        let in_force = in_force.map(|definition| definition.address);
        for definition in definitions.iter_mut().filter(|definition| definition.state != State::Arriving) {
            let target = in_force.filter(|&address| address != definition.address);
            if let Kind::Function { switch, .. } = definition.kind
                && definition.diverted_to != target
                && let Some(module) = definition.owner.upgrade()
            {
                held.push_mut(module).set_switch(switch, Transfer::Jump, target)?;
                definition.diverted_to = target;
            }
        }
        if definitions.iter().all(|definition| definition.state == State::Freed) {
            self.0.remove(name);
        }
        Ok(())
    }
}
