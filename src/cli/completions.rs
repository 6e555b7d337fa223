use super::{Cli, Outcome, emit};
use clap::CommandFactory;

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Arguments {
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments) -> Outcome {
    let mut script = vec![];
    clap_complete::generate(arguments.shell, &mut Cli::command(), "token-optimizer", &mut script);
    emit(&script)
}
