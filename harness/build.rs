//! Cargo cannot see what `include_dir!` embeds, so it is told here.

fn main() {
    println!("cargo::rerun-if-changed=scenarios\ncargo::rerun-if-changed=images");
}
