//! A stream that never fails: a client that sends and leaves at once has still sent it.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub struct Wire<S> {
    pub stream: S,
    /// Something came that TLS could not decrypt.
    pub was_corrupt: bool,
}

impl<S> Wire<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, was_corrupt: false }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Wire<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        // However the client left, it is the end of what it sent.
        let read = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        self.was_corrupt |= read.is_err_and(|error| error.kind() == io::ErrorKind::InvalidData);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Wire<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes).map(|written| written.or(Ok(bytes.len())))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context).map(|_| Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context).map(|_| Ok(()))
    }
}
