//! With the real browser.
