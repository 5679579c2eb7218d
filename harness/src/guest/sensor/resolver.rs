//! The sandbox's resolver. It gives each outside name an address of its own, so that the traced connect which follows
//! shows both the name and the port.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use hickory_proto::op::{Message, Query, ResponseCode};
use hickory_proto::rr::rdata::PTR;
use hickory_proto::rr::{Name, RData, Record, RecordType};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrIn, bind, getsockopt, setsockopt, socket, sockopt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use super::addresses::{self, RESOLVER};
use crate::contract::layout::HOST_NAME;
use crate::contract::{EventKind, Place, Sensor, is_inside};
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::controls::Controls;
use crate::guest::sensor::kernel;
use crate::guest::sensor::tracer::Tracer;

const CONTROL_NAME: &str = "control.proof.localhost.";
/// Room for some 15,000 queries that come faster than they are answered.
const QUEUE_BYTES: usize = 16 << 20;
const MAX_SOCKETS: usize = 64;
const MAX_QUERY_BYTES: usize = 1 << 16;

pub fn control_query() -> Result<Vec<u8>> {
    let mut message = Message::query();
    message.add_query(Query::query(Name::from_ascii(CONTROL_NAME)?, RecordType::A));
    Ok(message.to_vec()?)
}

struct Resolver {
    recorder: Arc<Recorder>,
    tracer: Arc<Tracer>,
    controls: Arc<Controls>,
}

/// What a name stands for.
enum Meaning {
    Loopback,
    StandIn(Ipv4Addr),
    /// The reverse of a stand-in, which is this host.
    Host(String),
    Nothing,
}

pub async fn start(recorder: Arc<Recorder>, tracer: Arc<Tracer>, controls: Arc<Controls>) -> Result<()> {
    let context = || format!("cannot listen on {RESOLVER}");
    let datagrams = datagram_sockets().with_context(context)?;
    let streams = TcpListener::bind(RESOLVER).await.with_context(context)?;
    let resolver = Arc::new(Resolver { recorder, tracer, controls });
    tokio::spawn(async move {
        let datagrams = try_join_all(datagrams.into_iter().map(|socket| resolver.serve_datagrams(socket)));
        let Err(error) = tokio::try_join!(datagrams, resolver.serve_streams(streams));
        resolver.recorder.fault(Sensor::Dns, error);
    });
    Ok(())
}

/// The host's `net.core.rmem_max` caps each socket's queue, so as many as it takes share the queries at random.
fn datagram_sockets() -> Result<Vec<UdpSocket>> {
    let open = || -> nix::Result<OwnedFd> {
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let socket = socket(AddressFamily::Inet, SockType::Datagram, flags, None)?;
        setsockopt(&socket, sockopt::ReusePort, &true)?;
        setsockopt(&socket, sockopt::RcvBuf, &QUEUE_BYTES)?;
        bind(socket.as_raw_fd(), &SockaddrIn::from(RESOLVER)).map(|()| socket)
    };
    let first = open()?;
    let count = QUEUE_BYTES.div_ceil(getsockopt(&first, sockopt::RcvBuf)?).min(MAX_SOCKETS);
    let instruction = |code: u32, k: u32| libc::sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let mut choice = [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, (libc::SKF_AD_OFF + libc::SKF_AD_RANDOM) as u32),
        instruction(libc::BPF_ALU | libc::BPF_MOD | libc::BPF_K, count as u32),
        instruction(libc::BPF_RET | libc::BPF_A, 0),
    ];
    let program = libc::sock_fprog { len: choice.len() as u16, filter: choice.as_mut_ptr() };
    setsockopt(&first, sockopt::AttachReusePortCbpf, &program)?;
    let sockets = [Ok(first)].into_iter().chain((1..count).map(|_| open()));
    sockets.map(|socket| Ok(UdpSocket::from_std(socket?.into())?)).collect()
}

/// Makes sure that every query so far has been read, and then has a last one answered.
pub async fn drain(sentinel: &UdpSocket) -> Result<()> {
    let mut queue = kernel::datagram_queue(RESOLVER)?;
    while queue.waiting_bytes > 0 {
        tokio::time::sleep(Duration::from_millis(1)).await;
        queue = kernel::datagram_queue(RESOLVER)?;
    }
    sentinel.send_to(&control_query()?, RESOLVER).await?;
    ensure!(queue.dropped == 0, "{} queries came faster than they could be read", queue.dropped);
    sentinel.recv(&mut [0; 512]).await.map(drop).map_err(Into::into)
}

impl Resolver {
    async fn serve_datagrams(&self, socket: UdpSocket) -> std::io::Result<Infallible> {
        let mut query = Vec::with_capacity(MAX_QUERY_BYTES);
        loop {
            query.clear();
            let (_, client) = socket.recv_buf_from(&mut query).await?;
            if let Some(answer) = self.answer(&query, client.port()) {
                // The client may be gone.
                let _ = socket.send_to(&answer, client).await;
            }
        }
    }

    async fn serve_streams(self: &Arc<Self>, listener: TcpListener) -> std::io::Result<Infallible> {
        loop {
            let (stream, client) = listener.accept().await?;
            tokio::spawn(self.clone().serve_stream(stream, client.port()));
        }
    }

    async fn serve_stream(self: Arc<Self>, mut stream: TcpStream, port: u16) -> std::io::Result<()> {
        loop {
            let mut query = vec![0; stream.read_u16().await?.into()];
            stream.read_exact(&mut query).await?;
            let Some(answer) = self.answer(&query, port) else { return Ok(()) };
            stream.write_all(&[&(answer.len() as u16).to_be_bytes(), &answer[..]].concat()).await?;
        }
    }

    fn answer(&self, bytes: &[u8], port: u16) -> Option<Vec<u8>> {
        self.recorder.look_for_secrets(bytes, Place::Network, "a DNS query");
        let request = Message::from_vec(bytes).ok()?;
        let mut response = Message::response(request.metadata.id, request.metadata.op_code);
        response.metadata.recursion_desired = request.metadata.recursion_desired;
        response.metadata.recursion_available = true;
        for query in request.queries {
            let data = match (self.resolve(&query.name, port), query.query_type) {
                (Meaning::Loopback, RecordType::A) => Some(RData::A(Ipv4Addr::LOCALHOST.into())),
                (Meaning::Loopback, RecordType::AAAA) => Some(RData::AAAA(Ipv6Addr::LOCALHOST.into())),
                (Meaning::StandIn(address), RecordType::A) => Some(RData::A(address.into())),
                (Meaning::Host(host), RecordType::PTR) => Name::from_ascii(host).ok().map(|name| RData::PTR(PTR(name))),
                (Meaning::Nothing, _) => {
                    response.metadata.response_code = ResponseCode::NXDomain;
                    None
                }
                _ => None,
            };
            response.answers.extend(data.map(|data| Record::from_rdata(query.name.clone(), 0, data)));
            response.add_query(query);
        }
        response.to_vec().ok()
    }

    fn resolve(&self, name: &Name, port: u16) -> Meaning {
        let host = name.to_lowercase().to_ascii();
        if host == CONTROL_NAME {
            self.controls.saw(Sensor::Dns);
        }
        let host = host.strip_suffix('.').filter(|host| !host.is_empty()).unwrap_or(&host);
        let top_level = host.rsplit('.').next();
        let reversed = name.parse_arpa_name().ok().filter(|network| network.prefix_len() >= 8);
        let reversed = reversed.map(|network| network.addr());
        if reversed.is_some_and(is_inside) || host == HOST_NAME || top_level == Some("localhost") {
            return Meaning::Loopback;
        }
        if let Some(IpAddr::V4(address)) = reversed
            && let Some(host) = addresses::host_at(address)
        {
            return Meaning::Host(host);
        }
        let (secrets, host) = self.recorder.secrets.strip_from_host(host);
        self.recorder.secrets_seen(secrets, Place::Network, "a DNS query");
        let stand_in = addresses::stand_in_for(&host);
        self.recorder.event(EventKind::Lookup { by: self.tracer.resolver_client(port), host: host.clone(), stand_in });
        self.recorder.destination(host);
        // No resolver has such a name (RFC 6761), and programs look one up to see a look-up fail.
        if top_level == Some("invalid") { Meaning::Nothing } else { Meaning::StandIn(stand_in) }
    }
}
