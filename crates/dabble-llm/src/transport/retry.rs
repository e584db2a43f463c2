//! Tries a request again while its failure may pass.

use std::time::{Duration, Instant};

use dabble_core::ErrorKind;

use super::diagnosis::{diagnose, seconds};
use super::{Endpoint, Failure, Fault, Remedy, Updates};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// How long one kind of trouble is waited out.
#[derive(Clone, Copy)]
pub(crate) struct RetryPolicy {
    retries: u32,
    first_wait: Duration,
}

impl RetryPolicy {
    /// A few seconds, so that a server which is not there is reported soon.
    pub(super) const BRIEF: Self = Self {
        retries: 4,
        first_wait: Duration::from_millis(500),
    };
    /// Over a minute, since rate limits are counted by the minute.
    pub(super) const BUSY: Self = Self {
        retries: 7,
        first_wait: Duration::from_secs(1),
    };

    /// Jitter keeps threads that failed together from returning together. It never shortens what the server asked for.
    fn wait(self, retries: u32, asked: Option<Duration>) -> Duration {
        match asked {
            Some(asked) => {
                asked
                    + (asked / 10)
                        .min(Duration::from_secs(1))
                        .mul_f64(fastrand::f64())
            }
            None => {
                let backoff = self
                    .first_wait
                    .saturating_mul(2u32.saturating_pow(retries))
                    .min(LONGEST_BACKOFF);
                backoff.mul_f64(0.75 + fastrand::f64() / 4.0)
            }
        }
    }
}

pub(crate) async fn with_retries<T, F: Future<Output = Result<T, Fault>>>(
    endpoint: &Endpoint,
    max_retries: Option<u32>,
    deadline: Option<Instant>,
    updates: &Updates,
    attempt: impl Fn() -> F,
) -> Result<T, Failure> {
    let mut retries = 0;
    loop {
        let started = Instant::now();
        let outcome = attempt().await.map_err(|fault| diagnose(fault, endpoint));
        tracing::info!(
            provider = endpoint.service.name,
            retries,
            failure = ?outcome.as_ref().err().map(|failure| failure.error.kind),
            took = ?started.elapsed(),
            "sent a request"
        );
        let mut failure = match outcome {
            Ok(reply) => return Ok(reply),
            Err(failure) => failure,
        };
        let Remedy::Retry {
            trouble,
            after,
            policy,
        } = &failure.remedy
        else {
            return Err(failure);
        };
        if retries >= max_retries.unwrap_or(policy.retries) {
            if retries > 0 {
                failure.error.message += &format!(" (tried {} times)", u64::from(retries) + 1);
            }
            return Err(failure);
        }
        let wait = policy.wait(retries, *after);
        if deadline.is_some_and(|deadline| Instant::now() + wait >= deadline) {
            failure.error.kind = ErrorKind::Budget;
            failure.error.message += " (no time is left to try again)";
            return Err(failure);
        }
        updates.notice(format!(
            "{} {trouble}; trying again in {}",
            endpoint.service.name,
            seconds(wait)
        ));
        tokio::time::sleep(wait).await;
        retries += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_up_to_a_cap() {
        for (retries, most) in [(0, 0.5), (1, 1.0), (4, 8.0), (6, 30.0), (u32::MAX, 30.0)] {
            let wait = RetryPolicy::BRIEF.wait(retries, None).as_secs_f64();
            assert!(
                (most * 0.75..=most).contains(&wait),
                "retry {retries} waits {wait} s"
            );
        }
    }

    #[test]
    fn a_busy_server_is_given_over_a_minute() {
        let waits =
            (0..RetryPolicy::BUSY.retries).map(|retries| RetryPolicy::BUSY.wait(retries, None));
        assert!(waits.sum::<Duration>() > Duration::from_secs(65));
    }

    #[test]
    fn a_wait_that_was_asked_for_is_never_shortened() {
        let wait = RetryPolicy::BUSY
            .wait(0, Some(Duration::from_secs(60)))
            .as_secs_f64();
        assert!((60.0..=61.0).contains(&wait), "waits {wait} s");
    }
}
