//! One run's cancellation token, deadline and count of tokens.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use dabble_core::{CancellationToken, Error, ErrorKind, Result};
use dabble_llm::{Model, Reply, Request, Usage};

use crate::Budget;

/// A tool that makes many requests leaves this part of the tokens and of the time: a tenth.
const RESERVED_PART: u32 = 10;

pub struct Turn {
    pub cancel: CancellationToken,
    deadline: Instant,
    budget: Budget,
    usage: Mutex<Usage>,
    /// A tool's request may be the one to find the quota used up. That ends the run too.
    out_of_quota: OnceLock<Error>,
}

impl Turn {
    pub fn new(budget: Budget, cancel: CancellationToken) -> Self {
        Self {
            cancel,
            deadline: Instant::now() + budget.time,
            budget,
            usage: Mutex::default(),
            out_of_quota: OnceLock::new(),
        }
    }

    pub fn usage(&self) -> Usage {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails once the time, the tokens or the provider's quota is used up.
    pub(crate) fn check_budget(&self) -> Result<()> {
        if let Some(error) = self.out_of_quota.get() {
            Err(error.clone())
        } else if Instant::now() >= self.deadline {
            Err(budget_error("time", "run_seconds"))
        } else if self.usage().total() >= self.budget.tokens {
            Err(budget_error("tokens", "tokens"))
        } else {
            Ok(())
        }
    }

    /// Fails unless a tool can spend `tokens` more, and leave the planner a part of the budget to answer with.
    pub(crate) fn check_spare(&self, tokens: u64) -> Result<()> {
        let lacks = |what: &str, key: &str| {
            let mut error = budget_error(what, key);
            error.message = format!("the run's budget of {what} is nearly used up");
            error
        };
        if self.usage().total() + tokens
            > self.budget.tokens - self.budget.tokens / u64::from(RESERVED_PART)
        {
            Err(lacks("tokens", "tokens"))
        } else if Instant::now() + self.budget.time / RESERVED_PART >= self.deadline {
            Err(lacks("time", "run_seconds"))
        } else {
            Ok(())
        }
    }

    /// [`Self::stream`], with no draft.
    pub(crate) fn complete(&self, model: &dyn Model, request: Request<'_>) -> Result<Reply> {
        self.stream(model, request, &mut |_| {})
    }

    /// Every request to a model goes through here, so that each is checked against the budget, and counted.
    pub(crate) fn stream(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        on_draft: &mut dyn FnMut(&str),
    ) -> Result<Reply> {
        self.check_budget()?;
        let request = Request {
            deadline: Some(self.deadline),
            ..request
        };
        let reply = model
            .stream(&request, &self.cancel, on_draft)
            .map_err(|error| self.failed(error))?;
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner) += reply.usage;
        Ok(reply)
    }

    fn failed(&self, error: Error) -> Error {
        match error.kind {
            // Replaces the client's deadline error with one that names the setting.
            ErrorKind::Budget => budget_error("time", "run_seconds"),
            ErrorKind::Quota => self.out_of_quota.get_or_init(|| error).clone(),
            _ => error,
        }
    }
}

pub(crate) fn budget_error(what: &str, key: &str) -> Error {
    let flag = key.trim_start_matches("run_");
    Error::of(ErrorKind::Budget, format!("the run used up its budget of {what} before it had an answer")).hint(format!(
        "ask something narrower, or raise `{key}` under [limits] in config.toml, or --max-{flag} of `dabble ask`."
    ))
}
