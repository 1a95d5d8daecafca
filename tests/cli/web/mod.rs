//! `local-ci web`.
