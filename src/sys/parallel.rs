//! Doing several things at once.

use std::sync::Mutex;
use std::thread;

/// Few enough to stay under sshd's default limit on connections being set up.
const AT_ONCE: usize = 10;

/// Like `Iterator::map`, ten items at a time. A single item starts no thread.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let waiting = Mutex::new(items.iter().enumerate());
    let next = || waiting.lock().ok()?.next();
    let worker =
        || std::iter::from_fn(next).map(|(place, item)| (place, work(item))).collect::<Vec<_>>();
    let mut done = thread::scope(|scope| {
        let others: Vec<_> = (1..items.len().min(AT_ONCE)).map(|_| scope.spawn(worker)).collect();
        let mut done = worker();
        done.extend(others.into_iter().flat_map(join));
        done
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Shares `items` out among the cores, for work that keeps one busy. A few start no thread.
pub fn on_each_core<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    const LEAST_SHARE: usize = 32;
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    let share = if items.len() > LEAST_SHARE { items.len().div_ceil(cores()) } else { 0 };
    map(&items.chunks(share.max(LEAST_SHARE)).collect::<Vec<_>>(), |share| work(share))
}

/// Runs both at once.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (join(first), second)
    })
}

fn join<R>(thread: thread::ScopedJoinHandle<'_, R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
