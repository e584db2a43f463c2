//! Replaces the containers of a plan by what they hold. That is done only once a dataset has to be built.

use dabble_core::{Error, ErrorKind, Note, Result};

use super::{Input, Job, Plan};
use crate::limits;

/// What a folder or a container holds.
pub struct Members {
    pub inputs: Vec<Input>,
    /// About skipped files.
    pub notes: Vec<Note>,
}

pub(super) fn unpack_all(plan: &Plan, job: &Job<'_>) -> Result<Plan> {
    let mut unpacked = Plan {
        inputs: Vec::new(),
        ..plan.clone()
    };
    for input in &plan.inputs {
        add(input.clone(), 0, &mut unpacked, job)?;
    }
    Ok(unpacked)
}

fn add(input: Input, depth: usize, plan: &mut Plan, job: &Job<'_>) -> Result<()> {
    let members = input.reader.unpack(&input, job);
    let Some(members) = members.map_err(|error| input.blame(error))? else {
        plan.inputs.push(input);
        return Ok(());
    };
    if depth == limits::CONTAINERS {
        let message = format!("its archives are nested over {depth} deep");
        let error =
            Error::of(ErrorKind::Limit, message).hint("unpack it, and load what is inside.");
        return Err(input.blame(error));
    }
    plan.notes.extend(members.notes);
    for mut member in members.inputs {
        member.is_member |= input.is_member;
        member.projects.clone_from(&input.projects);
        member.rewordings.extend_from_slice(&input.rewordings);
        add(member, depth + 1, plan, job)?;
    }
    Ok(())
}
