//! With the real setup.
