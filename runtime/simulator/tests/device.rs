//! The host's side of the device interface.

use aptc_gpu::{Cuda, Device, DeviceError, Transfers};
use aptc_simulator::{SimOptions, Simulator};

fn exercise(device: &mut dyn Device) {
    let start = device.record_event().unwrap();
    let (a, b) = (device.allocate(16).unwrap(), device.allocate(16).unwrap());
    device.zero(a, 16).unwrap();
    device.fill(a.offset(1), &[1, 2, 3], 3).unwrap();
    device.copy_to_device(a.offset(13), &[8, 9]).unwrap();
    device.copy_on_device(b.offset(1), a.offset(3), 12).unwrap();
    let mut bytes = [0; 12];
    device.copy_to_host(&mut bytes, b.offset(1)).unwrap();
    assert_eq!(bytes, [3, 1, 2, 3, 1, 2, 3, 0, 0, 0, 8, 9]);

    let empty = device.allocate(0).unwrap();
    device.copy_to_device(empty, &[]).unwrap();
    device.free(empty).unwrap();
    assert!(device.free(empty).is_err());
    assert!(matches!(device.allocate(1 << 50), Err(DeviceError::OutOfMemory { .. })));
    assert!(matches!(device.load_module("not PTX"), Err(DeviceError::InvalidPtx(_))));
    let module = device.load_module(include_str!("gpu/kernels.ptx")).unwrap();
    assert!(matches!(device.kernel(module, "through"), Err(DeviceError::NoSuchKernel(_))));

    let end = device.record_event().unwrap();
    assert!(!device.elapsed(start, end).unwrap().is_zero());
    let (statistics, once) = (device.statistics(), |bytes| Transfers { count: 1, bytes });
    assert_eq!((statistics.to_device, statistics.on_device, statistics.to_host), (once(2), once(12), once(12)));
}

#[test]
fn a_device_works_on_another_thread_or_says_what_to_use_instead() {
    std::thread::spawn(|| exercise(&mut Simulator::new(SimOptions::default()))).join().unwrap();
    match Cuda::open(aptc_gpu::Ordinal::FIRST) {
        Ok(mut device) => std::thread::spawn(move || exercise(&mut device)).join().unwrap(),
        Err(error) => assert!(error.to_string().contains("--device sim"), "{error}"),
    }
}

#[test]
fn freeing_makes_room() {
    let mut device = Simulator::new(SimOptions { memory_bytes: 1000, ..SimOptions::default() });
    let first = device.allocate(600).unwrap();
    assert!(matches!(device.allocate(600), Err(DeviceError::OutOfMemory { bytes: 600 })));
    device.free(first).unwrap();
    device.allocate(600).unwrap();
}

#[test]
fn the_simulator_checks_the_hosts_ranges() {
    let mut device = Simulator::new(SimOptions::default());
    let (a, b) = (device.allocate(8).unwrap(), device.allocate(8).unwrap());
    assert!(device.copy_to_device(a.offset(1), &[0; 8]).is_err());
    assert!(device.copy_on_device(a.offset(2), a, 4).is_err());
    assert!(device.free(a.offset(4)).is_err());
    device.zero(a, 5).unwrap();
    device.zero(b, 8).unwrap();
    device.copy_on_device(b, a, 8).unwrap();
    device.copy_to_host(&mut [0; 5], b).unwrap();
    assert!(device.copy_to_host(&mut [0; 6], b).unwrap_err().to_string().contains("unwritten memory at offset 5"));
}
