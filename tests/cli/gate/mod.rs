//! `local-ci gate`.
