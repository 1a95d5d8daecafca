//! `local-ci setup`.
