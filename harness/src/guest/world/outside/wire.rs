//! A connection's bytes on their way to the HTTP server.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::guest::lock;

/// More than the head of any request that is served.
pub const MAX_UNCLAIMED_BYTES: usize = 1 << 20;

/// What has been read since the last request began or ended. If no request comes of it, it is searched as it is.
pub type Unclaimed = Arc<Mutex<Vec<u8>>>;

/// Keeps what is read, and hides a failure to write: a client that sends and leaves at once has still sent it.
pub struct Wire<S> {
    pub stream: S,
    pub unclaimed: Option<Unclaimed>,
}

impl<S: AsyncRead + Unpin> AsyncRead for Wire<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        // However the client left, it is the end of what it sent.
        let _ = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        if let Some(mut unclaimed) = self.unclaimed.as_deref().map(lock) {
            let new = &buffer.filled()[before..];
            let room = MAX_UNCLAIMED_BYTES - unclaimed.len();
            unclaimed.extend_from_slice(&new[..new.len().min(room)]);
        }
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
