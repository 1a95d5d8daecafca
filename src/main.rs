fn main() -> std::process::ExitCode {
    local_ci::cli::main().into()
}
