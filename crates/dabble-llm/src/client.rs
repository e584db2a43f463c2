//! Implements [`Model`] around a provider, adding retries, deadlines and the fallback to tools in the prompt.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use dabble_core::{CancellationToken, Error, ErrorKind};
use tokio::sync::OnceCell;

use crate::draft::Draft;
use crate::providers::Provider;
use crate::text_tools::{self, Expect};
use crate::transport::{self, Failure, Fault, Remedy, Update, Updates, quote, with_retries};
use crate::{Ending, Model, Options, Reply, Request, calls, think};

/// The timeout for looking up a model's context window.
const LOOK_UP_TIME: Duration = Duration::from_secs(5);

pub(crate) struct Client<P> {
    name: String,
    provider: P,
    options: Options,
    /// Whether tools go in the prompt.
    uses_text_tools: AtomicBool,
    /// The window as the provider tells it, once it has been asked.
    reported_context_tokens: OnceCell<Option<usize>>,
    /// The size of the smallest request that was too long.
    smallest_rejected_tokens: AtomicUsize,
}

impl<P: Provider> Model for Client<P> {
    fn name(&self) -> &str {
        &self.name
    }

    fn look_up_limits(&self, cancel: &CancellationToken) {
        if !self.reported_context_tokens.initialized() {
            _ = self.run(None, cancel, &mut |_| {}, async |_| {
                self.ask_for_limits().await;
                Ok(())
            });
        }
    }

    fn context_tokens(&self) -> usize {
        let told = self.reported_context_tokens.get().copied().flatten();
        let window = self
            .options
            .context_tokens
            .or(told)
            .unwrap_or_else(|| self.provider.assumed_window());
        window.min(self.smallest_rejected_tokens.load(Ordering::Relaxed))
    }

    fn list_models(&self, cancel: &CancellationToken) -> Result<Vec<String>, Error> {
        let endpoint = self.provider.endpoint();
        let most = self.options.max_retries;
        let listed = self.run(None, cancel, &mut |_| {}, |updates| async move {
            with_retries(endpoint, most, None, &updates, || {
                self.provider.list_models()
            })
            .await
        });
        Ok(listed?.iter().map(|name| quote(name, endpoint)).collect())
    }

    fn stream(
        &self,
        request: &Request<'_>,
        cancel: &CancellationToken,
        on_draft: &mut dyn FnMut(&str),
    ) -> Result<Reply, Error> {
        let replied = self.run(request.deadline, cancel, on_draft, |updates| async move {
            self.ask_for_limits().await;
            self.send(request, &updates).await
        });
        if replied
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Limit)
        {
            self.smallest_rejected_tokens
                .fetch_min(request.estimated_tokens(), Ordering::Relaxed);
        }
        replied
    }
}

impl<P: Provider> Client<P> {
    pub(crate) fn new(name: &str, provider: P, options: &Options) -> Self {
        Self {
            name: name.to_owned(),
            provider,
            options: options.clone(),
            uses_text_tools: AtomicBool::new(options.text_tools || !P::HAS_TOOLS),
            reported_context_tokens: OnceCell::new(),
            smallest_rejected_tokens: AtomicUsize::new(usize::MAX),
        }
    }

    /// Runs `work` until it ends, the deadline passes or `cancel` fires, and passes on what it reports meanwhile.
    fn run<T: Send, F: Future<Output = Result<T, Failure>> + Send>(
        &self,
        deadline: Option<Instant>,
        cancel: &CancellationToken,
        on_draft: &mut dyn FnMut(&str),
        work: impl FnOnce(Updates) -> F,
    ) -> Result<T, Error> {
        let (updates, inbox) = Updates::channel();
        let work = work(updates);
        let bounded = async {
            tokio::select! {
                biased;
                () = cancel.cancelled() => {
                    Err(Error::cancelled())
                }
                () = transport::sleep_until(deadline) => {
                    let endpoint = self.provider.endpoint();
                    Err(Error::of(ErrorKind::Budget, format!("time ran out while waiting for {endpoint}")))
                }
                outcome = work => outcome.map_err(|failure| failure.error),
            }
        };
        let mut draft = Draft::new(on_draft);
        transport::run_on_thread(bounded, || {
            for update in inbox {
                match update {
                    Update::Text(text) => draft.extend(&text),
                    Update::Notice(line) => {
                        draft.clear();
                        self.options
                            .on_notice
                            .iter()
                            .for_each(|on_notice| on_notice(&line));
                    }
                }
            }
        })?
    }

    /// Any failure means that the provider does not tell. Only one that could not be reached is asked again.
    async fn ask_for_limits(&self) {
        let ask = async || match tokio::time::timeout(LOOK_UP_TIME, self.provider.look_up_window())
            .await
        {
            Ok(Ok(window)) => Ok(window),
            Ok(Err(Fault::Unreachable(_))) => Err(()),
            Ok(Err(_)) | Err(_) => Ok(None),
        };
        _ = self.reported_context_tokens.get_or_try_init(ask).await;
    }

    /// Offers native tools for as long as the server takes them, and describes them in the prompt after that.
    async fn send(&self, request: &Request<'_>, updates: &Updates) -> Result<Reply, Failure> {
        if !self.uses_text_tools.load(Ordering::Relaxed) {
            match self.fetch(request, updates).await {
                // A server without a parser for the model's format passes its calls on as text.
                Ok(reply) => return Ok(with_calls(reply, request, Expect::NativeCalls)),
                Err(Failure {
                    remedy: Remedy::TextTools,
                    error,
                }) if !request.tools.is_empty() => {
                    updates.notice(format!("{error}; trying again with them in the prompt"));
                }
                Err(failure) => return Err(failure),
            }
        }
        let system = text_tools::system_with_tools(request);
        let messages = text_tools::plain_turns(request.messages);
        let reply = self
            .fetch(
                &Request {
                    system: &system,
                    messages: &messages,
                    tools: &[],
                    ..*request
                },
                updates,
            )
            .await?;
        // Remembered only after a success, which proves that native tools caused the failure.
        self.uses_text_tools.store(true, Ordering::Relaxed);
        Ok(with_calls(reply, request, Expect::TextCalls))
    }

    /// Sends with retries, estimates missing token counts, and strips reasoning from the text.
    async fn fetch(&self, request: &Request<'_>, updates: &Updates) -> Result<Reply, Failure> {
        let endpoint = self.provider.endpoint();
        let attempt = || self.provider.attempt(request, updates);
        let mut reply = with_retries(
            endpoint,
            self.options.max_retries,
            request.deadline,
            updates,
            attempt,
        )
        .await?;
        if reply.usage.input_tokens == 0 {
            reply.usage.input_tokens = request.estimated_tokens() as u64;
        }
        if reply.usage.output_tokens == 0 {
            reply.usage.output_tokens = reply.estimated_tokens() as u64;
        }
        if let Ending::TokenLimit(reason) | Ending::Stopped(reason) | Ending::Refused(reason) =
            &mut reply.ending
        {
            *reason = quote(reason, endpoint);
        }
        reply.text = think::strip(&reply.text);
        Ok(reply)
    }
}

/// Settles which calls the reply makes, whether they came as calls or as text.
fn with_calls(mut reply: Reply, request: &Request<'_>, expect: Expect) -> Reply {
    if reply.calls.is_empty() && !request.tools.is_empty() {
        let (text, calls) = text_tools::split(&reply.text, request.tools, expect);
        (reply.text, reply.calls) = (text.to_owned(), calls);
    }
    match (&reply.ending, reply.calls.last_mut()) {
        (Ending::LostCall, Some(_)) => reply.ending = Ending::Complete,
        // Servers close the brackets of a call that was cut, so valid arguments may still be half of them.
        (Ending::TokenLimit(_), Some(last)) => {
            last.arguments = Err(last
                .arguments
                .as_ref()
                .map_or_else(String::clone, ToString::to_string));
        }
        _ => {}
    }
    calls::make_ids_unique(&mut reply.calls, request);
    reply
}
