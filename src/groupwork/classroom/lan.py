"""Serving other devices: this computer's addresses, and a certificate for them."""

import ipaddress
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from groupwork.data.errors import InputError
from groupwork.formats.output import write_private_file

LOOPBACK = ("127.0.0.1", "localhost")
# Linux and macOS give adapters short names, and Windows long ones: "VMware Virtual Ethernet Adapter".
_VIRTUAL = re.compile(
    r"^(?:br-|bridge|veth|virbr|u?tun|tap|wg|zt)"
    r"|docker|virtual|vmware|vmnet|vbox|hyper-v|parallels|tailscale|wireguard|wintun|zerotier|vpn|bluetooth",
    re.I,
)


@dataclass(frozen=True)
class Certificate:
    """`key` is None where the certificate's file holds the key too."""

    path: Path
    key: Path | None = None

    def _parsed(self) -> x509.Certificate:
        return x509.load_pem_x509_certificates(self.path.read_bytes())[0]

    @property
    def fingerprint(self) -> str:
        return self._parsed().fingerprint(hashes.SHA256()).hex(":").upper()

    @property
    def names(self) -> list[str]:
        """The host names and addresses that it is made out to."""
        found = [
            e.value for e in self._parsed().extensions if isinstance(e.value, x509.SubjectAlternativeName)
        ]
        return [str(name.value) for names in found for name in names if "*" not in str(name.value)]

    def checked(self) -> "Certificate":
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.path, self.key, password="")
        except OSError:
            raise InputError(
                f"{self.path} and its key cannot be used. Give PEM files that belong together, "
                "with no password on the key."
            ) from None
        return self


def own_addresses() -> dict[str, str]:
    """This computer's IPv4 addresses, the likeliest first, each with the name of its network adapter."""
    found = {
        ip.ip: adapter.nice_name
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if isinstance(ip.ip, str) and not ipaddress.ip_address(ip.ip).is_loopback
    }

    def doubts(address: str) -> tuple[bool, bool, bool]:
        # An address that ends in .1 is usually that of a network which this computer made up itself.
        virtual = bool(_VIRTUAL.search(found[address]))
        return ipaddress.ip_address(address).is_link_local, virtual, address.endswith(".1")

    return {address: found[address] for address in sorted(found, key=doubts)}


def own_certificate(folder: Path, hosts: Sequence[str]) -> Certificate:
    """A self-signed certificate, kept while it fits so that devices are not warned anew at each start."""
    certificate, now = Certificate(folder / "certificate.pem"), datetime.now(UTC)
    if (
        certificate.path.exists()
        and set(hosts) <= set(certificate.names)
        and certificate._parsed().not_valid_after_utc > now + timedelta(days=7)
    ):
        return certificate
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "groupwork classroom")])
    made = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectAlternativeName([_name(host) for host in hosts]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_private_file(certificate.path, made.public_bytes(pem) + secret)
    return certificate


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
