//! Putting the gate where Claude Code and git will call it, and taking it out again.

pub mod claude;
pub mod pre_push;
