"""Serving other devices: this computer's addresses, and a certificate for them."""

import ipaddress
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
_VIRTUAL = (
    "docker",
    "br-",
    "veth",
    "virbr",
    "vmnet",
    "vbox",
    "utun",
    "tun",
    "tailscale",
    "wg",
    "hyper-v",
    "virtual",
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


def own_addresses() -> list[str]:
    """This computer's IPv4 addresses, the likeliest first, as its network adapters list them."""
    found = [
        (adapter.nice_name.lower().startswith(_VIRTUAL), ipaddress.ip_address(ip.ip))
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if isinstance(ip.ip, str)
    ]
    found.sort(key=lambda entry: (entry[0], entry[1].is_link_local))
    return [str(address) for _, address in found if not address.is_loopback]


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
