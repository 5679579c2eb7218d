//! Outside hosts that answer.
