// Texts on both sides of each format's edge. The first few of each group are well-formed.

export const ADDRESSES = [
  ...['10.0.0.5', '10.0.0.6', 'fd00::5', 'fd00::6', '::', '0.0.0.0', '::1.2.3.4', 'FD00:0:0:0:0:0:0:7'],
  ...['010.0.0.5', '10.0.0.256', '10.0.0', '::ffff:10.0.0.5', '::ffff:a00:5', 'fe80::1%eth0', 'fd00:::5', '0fd00::5'],
  ...['1:2:3:4:5:6:7::', '1:2:3:4::5:6:7:8', '::01.2.3.4', ' 10.0.0.5', '10.0.0.5/32', '[fd00::5]'],
];

export const RANGES = [
  ...['10.0.0.0/16', 'fd00::/48', '100.64.0.9/29', 'fd98::/125', '10.1.0.0/30', '10.2.0.0/31', 'fd00::/126'],
  ...['0.0.0.0/0', '::/0', '10.0.0.0/33', '10.0.0.0/016', '010.0.0.0/16', '10.0.0.0/+8', '10.0.0.0', 'fd00::/129'],
  ...['::ffff:10.0.0.0/104', '::ffff:10.0.0.0/64', '::1.2.3.0/120', '0fd00::/48', 'fe80::%eth0/64', '10.0.0.0/16\n'],
];

export const URLS = [
  ...['https://example.com/v1', 'https://example.com', 'https://example.com/api/v2/', 'https://example.com:8443/'],
  ...['HTTPS://example.com/v1', 'http://example.com/v1', 'https://', 'https:///v1', 'https:opaque', '/v1', '*'],
  ...['https://exa mple.com/v1', 'https://example.com:port/v1', 'https://u:p@example.com/v1', 'https://a^b@c/v1'],
  ...['https://[fd00::1]:443/v1', 'https://[nope]/v1', 'https://[fe80::1%25en0]/v1', 'https://example.com/%zz'],
  ...['https://example.com/v1?x=%zz', 'https://example.com/v1#top', 'https://example.com#top', 'example.com/v1'],
  ...['https://example.com/v1?a#%zz', 'https://ex%41mple.com/v1', 'https://bücher.example/v1', '//a b/v1'],
];

export const HOSTS = [
  ...['vc1.example.com', 'vc2.example.com', 'vc3.example.com', '10.0.0.5', 'fd00::5', 'vcenter', 'v-center'],
  ...['vc-1', 'vc.example.c', 'vc.example.c0m', 'vc.example.com.', '-vc.example.com', 'vc_1.example.com', '010.0.0.5'],
  ...['bücher.example', '☃.example', `${'a'.repeat(64)}.com`, `${'ü'.repeat(32)}.com`, 'a..com', '0fd00::5'],
];

export const OTHERS = [
  ...['edge-one', 'edge-two', 'rack7x', 'Zone_A', 'Unknown', 'Restricted', 'Global', 'Managed', 'OVNKubernetes'],
  ...['/dc/host/c', '/dc/host/c/Resources/p', '/dc/datastore/d', '/dc/vm/f', '/d\nc/vm/f', '/d\rc/vm/f', '/host/c'],
  ...['30000-32767', '0-65535', '0001-2', '1-65536', '10.0.0.5:2055', '01.0.0.5:1', '10.0.0.5:0', '001.0.0.5:1'],
  ...['rg-abc', '1234567', 'openshift-io-x', 'kubernetes-io', 'a b', 'a\u00a0b', 'a\tb', 'a;b', 'a*b', 'a.', 'a\n'],
  ...['', 'A', '-', '_', 'é', '😀'],
];
