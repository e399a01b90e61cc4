//! A thread for the requests that run the optimiser, so that edits do not wait for them.

use std::collections::HashSet;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use lsp_server::{ErrorCode, RequestId, Response};
use serde_json::Value;

use super::transport::send;
use crate::limits;

pub type Answer = Result<Value, (ErrorCode, String)>;

/// Turns a panic into its message. A bug in one analysis must not take the server from the user.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("aptc has met a bug of its own: {}", message.unwrap_or("no message"))
    })
}

pub fn respond(id: RequestId, answer: Result<Answer, String>) {
    send(match answer.unwrap_or_else(|bug| Err((ErrorCode::InternalError, bug))) {
        Ok(result) => Response { id, response_result: Ok(result) },
        Err((code, message)) => Response::new_err(id, code as i32, message),
    });
}

#[derive(Clone, Default)]
struct Waiting(Arc<Mutex<HashSet<RequestId>>>);

impl Waiting {
    fn ids(&self) -> MutexGuard<'_, HashSet<RequestId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Worker {
    jobs: mpsc::Sender<Box<dyn FnOnce() + Send>>,
    /// The requests that are neither started nor cancelled.
    waiting: Waiting,
}

impl Worker {
    pub fn start() -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        std::thread::Builder::new()
            .stack_size(limits::COMPILER_STACK)
            .spawn(|| queue.into_iter().for_each(|job| job()))?;
        Ok(Self { jobs, waiting: Waiting::default() })
    }

    pub fn answer(&self, id: RequestId, work: impl FnOnce() -> Value + Send + 'static) {
        let waiting = self.waiting.clone();
        waiting.ids().insert(id.clone());
        let _ = self.jobs.send(Box::new(move || {
            let is_wanted = waiting.ids().remove(&id);
            let cancelled = (ErrorCode::RequestCanceled, "the request was cancelled".to_owned());
            respond(id, guarded(|| is_wanted.then(work).ok_or(cancelled)));
        }));
    }

    pub fn cancel(&self, id: &RequestId) {
        self.waiting.ids().remove(id);
    }

    /// Waits for the answers that are due, but not so long that an editor seems to hang as it quits.
    pub fn drain(&self) {
        let (done, signal) = mpsc::channel::<()>();
        let _ = self.jobs.send(Box::new(|| drop(done)));
        let _ = signal.recv_timeout(std::time::Duration::from_secs(2));
    }
}
