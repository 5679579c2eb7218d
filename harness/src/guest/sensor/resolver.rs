//! The sandbox's resolver. It gives each outside name a loopback address of its own, so that the traced connect which
//! follows shows both the name and the port.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use hickory_proto::op::{Message, Query};
use hickory_proto::rr::{Name, RData, Record, RecordType};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use super::addresses::{FIRST_STAND_IN, RESOLVER};
use crate::contract::layout::HOST_NAME;
use crate::contract::{EventKind, Place, Sensor, is_inside};
use crate::guest::lock;
use crate::guest::record::recorder::Recorder;
use crate::guest::sensor::controls::Controls;
use crate::guest::sensor::kernel;
use crate::guest::sensor::tracer::Tracer;

const CONTROL_NAME: &str = "control.proof.localhost.";

pub fn control_query() -> Result<Vec<u8>> {
    let mut message = Message::query();
    message.add_query(Query::query(Name::from_ascii(CONTROL_NAME)?, RecordType::A));
    Ok(message.to_vec()?)
}

struct Resolver {
    recorder: Arc<Recorder>,
    tracer: Arc<Tracer>,
    controls: Arc<Controls>,
    stand_ins: Mutex<HashMap<String, Ipv4Addr>>,
}

pub async fn start(recorder: Arc<Recorder>, tracer: Arc<Tracer>, controls: Arc<Controls>) -> Result<()> {
    let context = || format!("cannot listen on {RESOLVER}");
    let datagrams = UdpSocket::bind(RESOLVER).await.with_context(context)?;
    let streams = TcpListener::bind(RESOLVER).await.with_context(context)?;
    let resolver = Arc::new(Resolver { recorder, tracer, controls, stand_ins: Mutex::default() });
    tokio::spawn(async move {
        let Err(error) = tokio::select! {
            failed = resolver.serve_datagrams(datagrams) => failed,
            failed = resolver.serve_streams(streams) => failed,
        };
        resolver.recorder.fault(Sensor::Dns, error);
    });
    Ok(())
}

/// Makes sure that every query so far has been read, by having a last one answered.
pub async fn drain(sentinel: &UdpSocket) -> Result<()> {
    let lost = kernel::dropped_datagrams(RESOLVER)?;
    sentinel.send_to(&control_query()?, RESOLVER).await?;
    ensure!(lost == 0, "{lost} queries came faster than they could be read");
    sentinel.recv(&mut [0; 512]).await.map(drop).map_err(Into::into)
}

impl Resolver {
    async fn serve_datagrams(&self, socket: UdpSocket) -> std::io::Result<std::convert::Infallible> {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let (length, client) = socket.recv_from(&mut buffer).await?;
            if let Some(answer) = self.answer(&buffer[..length], client.port()) {
                // The client may be gone.
                let _ = socket.send_to(&answer, client).await;
            }
        }
    }

    async fn serve_streams(self: &Arc<Self>, listener: TcpListener) -> std::io::Result<std::convert::Infallible> {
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
            let address = self.resolve(&query.name, port);
            let data = match query.query_type {
                RecordType::A => Some(RData::A(address.into())),
                RecordType::AAAA if address == Ipv4Addr::LOCALHOST => Some(RData::AAAA(Ipv6Addr::LOCALHOST.into())),
                _ => None,
            };
            response.answers.extend(data.map(|data| Record::from_rdata(query.name.clone(), 0, data)));
            response.add_query(query);
        }
        response.to_vec().ok()
    }

    fn resolve(&self, name: &Name, port: u16) -> Ipv4Addr {
        let host = name.to_lowercase().to_ascii();
        if host == CONTROL_NAME {
            self.controls.saw(Sensor::Dns);
        }
        let host = host.strip_suffix('.').filter(|host| !host.is_empty()).unwrap_or(&host);
        let is_own_address =
            name.parse_arpa_name().is_ok_and(|network| network.prefix_len() >= 8 && is_inside(network.addr()));
        if is_own_address || host == HOST_NAME || host.rsplit('.').next() == Some("localhost") {
            return Ipv4Addr::LOCALHOST;
        }
        let (secrets, host) = self.recorder.secrets.strip_from_host(host);
        self.recorder.secrets_seen(secrets, Place::Network, "a DNS query");
        let mut stand_ins = lock(&self.stand_ins);
        let next = Ipv4Addr::from_bits(FIRST_STAND_IN.to_bits() + stand_ins.len() as u32);
        let stand_in = *stand_ins.entry(host.clone()).or_insert(next);
        self.recorder.event(EventKind::Lookup { by: self.tracer.resolver_client(port), host: host.clone(), stand_in });
        self.recorder.destination(host);
        stand_in
    }
}
