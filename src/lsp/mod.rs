//! The language server. Only this module sees protocol types; docs/editors.md says what it offers.

mod capabilities;
mod features;
mod files;
mod markup;
mod outline;
mod positions;
mod program;
mod server;
mod transport;
mod worker;
mod workspace;

use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc;

use self::server::Server;

/// Serves standard input and output. Gives the exit status, which is 0 only if the client asked for a shutdown.
pub fn serve() -> io::Result<i32> {
    let (sender, inbox) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        std::iter::from_fn(|| transport::receive(&mut input)).try_for_each(|message| sender.send(message).ok())
    })?;
    let mut server = Server::new()?;
    loop {
        // Edits that have piled up are checked together.
        let next = inbox.try_recv().or_else(|_| {
            server.publish();
            inbox.recv()
        });
        let flow = match next {
            Ok(Ok(message)) => server.handle(message),
            Ok(Err(malformed)) => {
                malformed.send();
                ControlFlow::Continue(())
            }
            Err(_) => ControlFlow::Break(()),
        };
        if flow.is_break() {
            return Ok(server.finish());
        }
    }
}

#[cfg(test)]
mod tests;
