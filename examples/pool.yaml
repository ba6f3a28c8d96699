# Pod ranges for the domain "corp": fleetconf pool allocate corp-pods CLUSTER --purpose pods --prefix-length 16
kind: Pool
name: corp-pods
cidr: 10.128.0.0/9
domain: corp
reserved: [10.255.0.0/16]
