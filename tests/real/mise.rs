//! With the real mise.
