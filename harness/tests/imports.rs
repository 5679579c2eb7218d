//! `proof init --from` on other clients' files.
