//! With the real dash.
