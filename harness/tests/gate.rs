//! Snapshots, and the other ways to gate a bump.
