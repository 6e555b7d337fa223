fn main() -> std::process::ExitCode {
    token_optimizer::cli::main()
}
