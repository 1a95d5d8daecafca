//! `local-ci dash`.
