//! Finds the fewest parts of a scenario that still show what all of them did.

/// Leaves out halves, then quarters, and so on down to single parts, but keeps `least` of them. `show` plays some.
/// Gives what the smallest showed, if any were smaller.
pub async fn fewest<Part: Clone, Shown, Error>(
    mut parts: Vec<Part>,
    least: usize,
    show: impl AsyncFn(&[Part]) -> Result<Option<Shown>, Error>,
) -> Result<Option<Shown>, Error> {
    let (mut size, mut best) = (parts.len().div_ceil(2), None);
    while size > 0 {
        let mut start = 0;
        while start < parts.len() && size + least <= parts.len() {
            let rest = [&parts[..start], &parts[parts.len().min(start + size)..]].concat();
            match show(&rest).await? {
                Some(shown) => (parts, best) = (rest, Some(shown)),
                None => start += size,
            }
        }
        size /= 2;
    }
    Ok(best)
}
