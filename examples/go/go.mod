module flux-go

go 1.25
