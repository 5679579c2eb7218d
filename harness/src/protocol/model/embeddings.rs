//! Embeddings that mean nothing, for an agent that keeps a memory.

use serde_json::Value;
use sha2::{Digest, Sha256};

const DEFAULT_DIMENSIONS: u64 = 1536;
const MAX_DIMENSIONS: u64 = 8192;

/// A unit vector that is the same for the same input, and different for another.
pub fn vector(input: &Value, dimensions: &Value) -> Vec<f32> {
    let dimensions = dimensions.as_u64().unwrap_or(DEFAULT_DIMENSIONS).min(MAX_DIMENSIONS) as usize;
    let (hash, size) = (Sha256::digest(input.to_string()), 1.0 / (dimensions as f32).sqrt());
    (0..dimensions)
        .map(|index| if hash[index / 8 % hash.len()] >> (index % 8) & 1 == 1 { size } else { -size })
        .collect()
}
