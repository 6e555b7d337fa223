use super::Outcome;
use crate::host::paths::{Paths, variable};
use crate::host::server;
use tracing::Level;

pub fn run(paths: &Paths) -> Outcome {
    if let Some(level) = variable("TOKEN_OPTIMIZER_LOG") {
        let level = level.parse().ok().filter(|_| level != "1").unwrap_or(Level::DEBUG);
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
    // A panic's message may quote the text that it was cutting.
    std::panic::set_hook(Box::new(|panic| tracing::error!(place = ?panic.location(), "panicked")));
    server::serve(paths)?;
    Ok(std::process::ExitCode::SUCCESS)
}
