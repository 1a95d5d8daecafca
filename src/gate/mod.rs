//! The push gate: finding pushes in a command line, and deciding on them.
