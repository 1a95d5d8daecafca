//! Printing from a thread of its own.
//!
//! A terminal that has stalled, behind Ctrl-S or a dead SSH link, must not stall a check's timeout,
//! its verdict or the machine.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Sender};

use super::steps::StepView;

/// How far live output may run ahead of the terminal. The log has what is dropped.
const BACKLOG_BYTES: usize = 4 << 20;

type Task = Box<dyn FnOnce(&mut StepView) + Send>;

#[derive(Default)]
pub struct Printer {
    /// The thread starts with the first task, so an idle poll has none.
    tasks: OnceCell<Sender<Task>>,
    backlog: Arc<AtomicUsize>,
}

impl Printer {
    /// Tasks are done in order.
    pub fn later(&self, task: impl FnOnce(&mut StepView) + Send + 'static) {
        let start = || {
            let (tasks, queue) = mpsc::channel::<Task>();
            let mut view = StepView::Hidden;
            // With no thread to be had nothing is shown, and the work goes on.
            let _ = std::thread::Builder::new()
                .spawn(move || queue.into_iter().for_each(|task| task(&mut view)));
            tasks
        };
        let _ = self.tasks.get_or_init(start).send(Box::new(task));
    }

    /// Shows a step's live output, unless the terminal is too far behind.
    pub fn echo(&self, bytes: &[u8]) {
        if self.backlog.load(SeqCst) < BACKLOG_BYTES {
            let (bytes, backlog) = (bytes.to_vec(), Arc::clone(&self.backlog));
            let is_full = backlog.fetch_add(bytes.len(), SeqCst) + bytes.len() >= BACKLOG_BYTES;
            self.later(move |view| {
                view.output(&bytes);
                if is_full {
                    view.fell_behind();
                }
                backlog.fetch_sub(bytes.len(), SeqCst);
            });
        }
    }

    /// Waits until all is printed.
    pub fn flush(&self) {
        if self.tasks.get().is_some() {
            let (done, printed) = mpsc::channel::<()>();
            self.later(move |_| drop(done));
            let _ = printed.recv();
        }
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        self.flush();
    }
}
