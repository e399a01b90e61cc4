fn main() -> std::process::ExitCode {
    aptc::main()
}
