//! `local-ci check`.
