//! With the real drivers.
