// Calls kernels from Go:  go_host [DEVICE [PLUGIN]]
//
//	CGO_LDFLAGS=-Wl,-rpath,$(pkg-config --variable=libdir pdplug) go run .
package main

// #cgo pkg-config: pdplug
// #include <pdplug/pdplug.h>
// #include <stdlib.h>
import "C"

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"
)

// checked runs a C function that takes a status. The last error belongs to the OS thread, so the
// goroutine must stay on one until it has read the message. (So does the current stream.)
func checked(call func(status *C.PD_Status)) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var status C.PD_Status
	call(&status)
	if status != C.C_SUCCESS {
		return errors.New(C.GoString(C.PD_GetLastErrorMessage()))
	}
	return nil
}

// named is checked, for a function that also takes a string.
func named(name string, call func(name *C.char, status *C.PD_Status)) error {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return checked(func(status *C.PD_Status) { call(text, status) })
}

// onHost lends use a new float32 tensor on the host, and its elements. C may not keep a Go pointer
// once a call has returned, so the memory is pdplug's, never a Go slice's.
func onHost(length int, use func(host *C.PD_Tensor, elements []float32) error) error {
	var host *C.PD_Tensor
	var data unsafe.Pointer
	dim := C.int64_t(length)
	err := checked(func(status *C.PD_Status) {
		if host = C.PD_NewTensorOn(nil, C.PD_DTYPE_FLOAT32, 1, &dim, nil, status); host != nil {
			data = C.PD_TensorGetDataPointer(host, status)
		}
	})
	defer C.PD_DeleteTensor(host)
	if err != nil {
		return err
	}
	return use(host, unsafe.Slice((*float32)(data), length))
}

// upload gives a tensor that the caller deletes.
func upload(values []float32, place *C.PD_Place) (tensor *C.PD_Tensor, err error) {
	err = onHost(len(values), func(host *C.PD_Tensor, elements []float32) error {
		copy(elements, values)
		return checked(func(status *C.PD_Status) {
			tensor = C.PD_NewTensorTo(host, place, C.PD_DTYPE_UNDEFINED, C.PD_FORMAT_PRESERVE, 0, status)
		})
	})
	return tensor, err
}

// download waits for the device.
func download(tensor *C.PD_Tensor, values []float32) error {
	return onHost(len(values), func(host *C.PD_Tensor, elements []float32) error {
		err := checked(func(status *C.PD_Status) { C.PD_TensorCopy(host, tensor, 0, status) })
		if err == nil {
			copy(values, elements)
		}
		return err
	})
}

// call runs an op into out. It may pass Go's arrays, since they hold only C's pointers.
func call(op string, inputs []*C.PD_Tensor, attrs []C.PD_Attr, out *C.PD_Tensor) error {
	return named(op, func(op *C.char, status *C.PD_Status) {
		C.PD_CallOp(op, nil, first(inputs), C.size_t(len(inputs)), first(attrs), C.size_t(len(attrs)), &out, 1, status)
	})
}

func first[T any](items []T) *T {
	if len(items) == 0 {
		return nil
	}
	return &items[0]
}

func run(device string, plugins []string) error {
	for _, plugin := range plugins {
		if err := named(plugin, func(path *C.char, status *C.PD_Status) { C.PD_LoadPlugin(path, status) }); err != nil {
			return err
		}
	}
	var place *C.PD_Place
	if err := named(device, func(name *C.char, status *C.PD_Status) { place = C.PD_GetPlace(name, status) }); err != nil {
		return err
	}
	values := []float32{1, 2, 3, 4, 5, 6}
	x, err := upload(values, place)
	if err != nil {
		return err
	}
	defer C.PD_DeleteTensor(x)

	// A blank output receives the result, and one with storage is written in place.
	sum := C.PD_NewTensor()
	defer C.PD_DeleteTensor(sum)
	if err := call("add", []*C.PD_Tensor{x, x}, nil, sum); err != nil {
		return err
	}
	five := C.PD_Attr{name: C.CString("scale"), kind: C.PD_VALUE_FLOAT}
	defer C.free(unsafe.Pointer(five.name))
	*(*float64)(unsafe.Pointer(&five.value)) = 5 // cgo shows a union as its bytes
	if err := call("scale", []*C.PD_Tensor{sum}, []C.PD_Attr{five}, sum); err != nil {
		return err
	}

	if err := download(sum, values); err != nil {
		return err
	}
	fmt.Printf("10 * x on %s:", C.GoString(C.PD_PlaceGetName(place)))
	for _, value := range values {
		fmt.Print(" ", value)
	}
	fmt.Println()
	return nil
}

func main() {
	arguments := os.Args[1:]
	if len(arguments) == 0 {
		arguments = []string{"sim:0"}
	}
	if err := run(arguments[0], arguments[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}
